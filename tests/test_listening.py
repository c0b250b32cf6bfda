"""`transcribe` and `listen`: the same words at the same times, in bounded memory."""

import copy
import io
import tracemalloc

import numpy as np
import pytest
from audio_support import RATE, say, talk, vocabulary
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from skbmm._estimators.base import result_of
from skbmm.audio import WordRecognizer
from skbmm.audio._cepstra.running import RunningCepstra
from skbmm.audio._input.resampling import resample
from skbmm.audio._input.running import RunningMono, RunningResampler

WORDS = [2, 0, 1, 1, 0, 0]  # without pauses, 0 then 2 would also spell 1


@pytest.fixture(scope="module")
def model():
    return WordRecognizer("mfcc", sample_rate=RATE).fit(*vocabulary(5))


def chunks(samples, largest, seed=0):
    sizes = np.random.default_rng(seed).integers(
        0, largest + 1, 3 * len(samples) // largest + 1
    )
    return np.split(samples, sizes.cumsum())


def heard(listener, pieces):
    return [s for piece in pieces for s in listener.update(piece)] + listener.finish()


def test_the_finder_knows_many_kinds_of_silence(model):
    states = result_of(result_of(model).finder.classifier).model.states
    *of_words, of_silence = (states.weights > 0).sum(axis=(1, 2))
    assert of_silence > 2 * max(of_words)


@pytest.mark.parametrize("noise", [0, 1e-3, 1e-2])
@pytest.mark.parametrize("gap", [0, 0.05, 0.8])
def test_words_are_found_with_their_times(model, gap, noise):
    samples, times = talk(WORDS, gap, noise)
    found = model.transcribe(samples)
    assert [s.label for s in found] == WORDS
    assert_allclose([s[1:3] for s in found], times, atol=0.1)
    assert [s[:3] for s in model.transcribe(samples / 1024)] == [s[:3] for s in found]


@pytest.mark.parametrize(
    ("rate", "largest"), [(16000, 3), (16000, 700), (44100, 5000), (22050, 10**5)]
)
def test_listen_gives_what_transcribe_gives(model, rate, largest):
    soundfile = pytest.importorskip("soundfile")
    mono = signal.resample_poly(talk(WORDS, 0.1)[0], rate, RATE)
    samples = (np.c_[mono, -mono / 2] * 30000).astype(np.int16)
    samples = samples[:, 0] if largest < 10 else samples
    soundfile.write(file := io.BytesIO(), samples, rate, format="WAV")
    expected = model.transcribe(file)
    assert [s.label for s in expected] == WORDS
    assert heard(model.listen(rate), chunks(samples, largest)) == expected


@pytest.mark.parametrize("rate", [1000, 8000, 16000, 44100, 44101, 96000])
def test_the_front_end_carries_its_state_to_the_bit(rate):
    random = np.random.default_rng(rate)
    stereo = (
        random.normal(size=(2 * rate + 7, 2)) * random.random((2 * rate + 7, 1))
    ).astype("f4")

    def through(make, samples):
        step = make()
        parts = [step.extend(piece) for piece in chunks(samples, rate // 20)]
        found = np.concatenate([*parts, step.extend(samples[:0], is_last=True)])
        assert_array_equal(found, make().extend(samples, is_last=True))
        return found

    mono = through(RunningMono, stereo)
    assert_allclose(mono, stereo.mean(axis=1), atol=1e-6)
    samples = through(lambda: RunningResampler(rate, RATE), mono)
    assert_array_equal(samples, resample(mono, rate, RATE))
    assert len(through(lambda: RunningCepstra(7000), samples)) == len(samples) // 160


def test_a_word_is_given_soon_after_it_ends(model):
    samples, times = talk(WORDS, 1.0)
    listener, buffer = model.listen(RATE), np.empty(320, np.float32)
    moments = []
    for end in range(320, len(samples), 320):
        buffer[:] = samples[end - 320 : end]  # as a sound card reuses its own
        moments += [end / RATE for _ in listener.update(buffer)]
    assert (moments - times[:, 1]).max() < 0.45
    assert listener.finish() == listener.finish() == []
    with pytest.raises(ValueError, match="has finished"):
        listener.update(buffer)


def test_memory_does_not_grow_with_the_length(model):
    minute = np.resize(np.r_[talk(WORDS)[0], np.zeros(20 * RATE)], (60, RATE))
    listener, peaks = model.listen(RATE), []
    tracemalloc.start()
    for _ in range(4):
        tracemalloc.reset_peak()
        assert sum(len(listener.update(second)) for second in minute) >= 12
        peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    assert peaks[-1] < 1.1 * peaks[1] < 10**7


def test_a_grammar_sets_the_number_and_the_choice_of_words(model):
    samples, _ = talk([0, 2, 1])
    grammar = [[0, 1], [2], [0, 1]]
    assert [s.label for s in model.transcribe(samples, grammar)] == [0, 2, 1]
    assert heard(model.listen(RATE, grammar), chunks(samples, 999)) == model.transcribe(
        samples, grammar
    )
    assert len(model.transcribe(samples, [[0, 1, 2]] * 2)) == 2
    assert {s.label for s in model.transcribe(samples, [[2]] * 3)} == {2}
    late = model.transcribe(talk([1, 1, 0, 2])[0], [[0], [2]])
    assert [s.label for s in late] == [0, 2]


def test_silence_noise_and_tones_hold_no_word(model):
    hiss = np.random.default_rng(0).normal(size=20 * RATE)
    for samples in (
        0 * hiss,
        hiss,
        np.sin(np.arange(len(hiss)) / 9),
        hiss[:1],
        hiss[:300],
    ):
        assert model.transcribe(samples) == []
    assert model.listen(8000).finish() == []


def test_a_stretch_far_longer_than_any_word_is_not_named(model):
    word, lenient = say(0), copy.copy(model).set_params(threshold=-np.inf)
    held = np.tile(word[3200:4400], 100)
    samples = np.r_[np.zeros(RATE), word[:3200], held, word[4400:], np.zeros(RATE)]
    assert all(s.end - s.start < 3 for s in lenient.transcribe(samples))


def test_a_reused_buffer_changes_nothing(model):
    samples, buffer = talk(WORDS)[0].astype(np.float32), np.empty(320, np.float32)
    samples = samples[: len(samples) // 320 * 320]

    def refilled():
        for buffer[:] in samples.reshape(-1, 320):
            yield buffer

    assert heard(model.listen(RATE), refilled()) == model.transcribe(samples)


def test_a_word_at_the_very_start_or_end_is_found(model):
    samples, times = talk([1, 2])
    cut = samples[round(times[0, 0] * RATE) : round(times[1, 1] * RATE)]
    found = model.transcribe(cut)
    assert [s.label for s in found] == [1, 2]
    assert found[0].start >= 0
    assert found[-1].end <= len(cut) / RATE


def test_a_bad_chunk_is_refused_and_the_stream_goes_on(model):
    samples, listener = talk([1, 2])[0], model.listen(RATE)
    found = listener.update(samples[:9000])
    for bad, message in [
        (np.r_[np.zeros(30 * RATE), np.nan], "NaN"),
        (np.zeros((9, 2)), "channels"),
        ("a", "waveform"),
    ]:
        with pytest.raises(ValueError, match=message):
            listener.update(bad)
    assert found + heard(listener, [[], samples[9000:]]) == model.transcribe(samples)
    with pytest.raises(ValueError, match="sample_rate"):
        model.listen(16)
