"""Files and waveforms in their many forms, sound and broken."""

import io
import re
import struct
import sys

import numpy as np
import pytest
from audio_support import RATE, say, vocabulary
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from scipy.io import wavfile
from sklearn.pipeline import make_pipeline

from skbmm import BMMClassifier
from skbmm.audio import SpeechFeatures
from skbmm.audio._input.recordings import AudioFile
from skbmm.datasets import load_recordings

soundfile = pytest.importorskip("soundfile")
pytestmark = pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")


def write(path, waveform=None, rate=RATE, **options):
    soundfile.write(path, say(0) if waveform is None else waveform, rate, **options)
    return path


def features(X, **settings):
    return SpeechFeatures(**settings).fit_transform(X).frames


def in_noise(waveform):
    noise = 3e-4 * np.random.default_rng(0).normal(size=(2, RATE))
    return np.concatenate([noise[0], waveform, noise[1]])


# Each name maps to a change of the waveform, a rate and a subtype.
FORMS = {
    "16.wav": (np.copy, RATE, "PCM_16"),
    "24.wav": (np.copy, RATE, "PCM_24"),
    "float.wav": (np.copy, RATE, "FLOAT"),
    "a.flac": (np.copy, RATE, None),
    "a.mp3": (np.copy, RATE, None),
    "a.ogg": (np.copy, RATE, None),
    "mu.wav": (np.copy, RATE, "ULAW"),
    "stereo.wav": (lambda x: np.c_[0 * x, x], RATE, None),
    "44.wav": (lambda x: signal.resample_poly(x, 441, 160), 44100, None),
    "48.wav": (lambda x: signal.resample_poly(x, 3, 1), 48000, None),
    "quiet.wav": (lambda x: x / 10, RATE, None),
    "offset.wav": (lambda x: x + 0.2, RATE, None),
    "silence.wav": (lambda x: np.pad(x, RATE), RATE, None),
    "noise.wav": (in_noise, RATE, None),
}


def write_form(folder, waveforms, form):
    change, rate, subtype = FORMS[form]
    return [
        write(folder / f"{k}-{form}", change(waveform), rate, subtype=subtype)
        for k, waveform in enumerate(waveforms)
    ]


def recognizer():
    return make_pipeline(SpeechFeatures(), BMMClassifier())


@pytest.fixture(scope="module")
def synthetic_model(tmp_path_factory):
    X, y = vocabulary(12, seed=100)
    return recognizer().fit(write_form(tmp_path_factory.mktemp("x"), X, "16.wav"), y)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gets_the_right_word(synthetic_model, tmp_path, form):
    X, y = vocabulary(3)
    assert_array_equal(synthetic_model.predict(write_form(tmp_path, X, form)), y)


def test_real_speech_gets_the_same_word_in_other_forms(data_dir, tmp_path):
    paths, words, speakers = load_recordings(data_dir / "speech_commands")
    unseen = np.isin(speakers, np.unique(speakers)[::10])
    model = recognizer().fit(paths[~unseen], words[~unseen])
    expected = model.predict(paths[unseen])
    X = [soundfile.read(path)[0] for path in paths[unseen]]
    for form in ("44.wav", "quiet.wav", "silence.wav", "noise.wav"):
        found = model.predict(write_form(tmp_path, X, form))
        assert np.mean(found == expected) >= 0.97, form


@pytest.mark.parametrize("rate", [22050, 44100, 44101, 48000, 96000])
def test_other_rates_are_converted(tmp_path, rate):
    waveform = say(0)[: RATE // 10 * 4]
    converted = signal.resample(waveform, rate * 4 // 10)
    found = features([write(tmp_path / "a.wav", converted, rate, subtype="FLOAT")])
    assert np.abs(found - features([waveform], sample_rate=RATE)).mean() < 0.01


@pytest.mark.parametrize(
    ("rates", "expected"), [([48000], 16000), ([44100, 11025], 11025), ([8000], 8000)]
)
def test_fit_settles_on_the_lowest_rate(tmp_path, rates, expected):
    hiss = 0.1 * np.random.default_rng(0).normal(size=RATE)
    paths = [write(tmp_path / f"{rate}.wav", hiss, rate) for rate in rates]
    front_end = SpeechFeatures().fit(paths)
    assert front_end.analysis_rate_ == expected
    assert_allclose(front_end.band_, [100, 0.46 * expected])
    assert_array_equal(features(paths), front_end.transform(paths).frames)


def test_telephone_speech_stored_at_a_high_rate_is_analysed_as_such():
    narrow = [signal.resample_poly(x, 1, 2) for x in vocabulary(7)[0]]
    stored = [signal.resample_poly(x, 6, 1) for x in narrow]
    front_end = SpeechFeatures(sample_rate=48000).fit(stored)
    assert front_end.analysis_rate_ == 8000


def test_a_rate_too_low_for_the_band_gets_a_warning(tmp_path):
    front_end = SpeechFeatures().fit([write(tmp_path / "wide.wav")])
    with pytest.warns(UserWarning, match="narrow.wav.*analysis_rate=8000"):
        front_end.transform([write(tmp_path / "narrow.wav", rate=8000)])


def test_an_offset_leaves_no_click_when_converted():
    plain = features([say(0)], sample_rate=22050)
    assert_allclose(features([say(0) + 0.3], sample_rate=22050), plain, atol=0.05)


def test_containers_and_names(tmp_path):
    pandas = pytest.importorskip("pandas")
    path = write(tmp_path / "Grüße 你好 1.WAV")
    column = pandas.Series([str(path)], index=[7])
    for X in ((path,), np.array([str(path)]), column, column.to_frame(), iter([path])):
        assert_array_equal(features(X), features([str(path)]))


@pytest.mark.parametrize(
    ("subtype", "dtype"),
    [("PCM_U8", "uint8"), ("PCM_16", "int16"), ("PCM_32", "int32"), ("DOUBLE", "f8")],
)
def test_a_waveform_equals_its_file(tmp_path, subtype, dtype):
    path = write(tmp_path / "a.wav", np.c_[say(0), say(0)[::-1]], subtype=subtype)
    samples = wavfile.read(path)[1]
    assert samples.dtype == dtype
    samples.flags.writeable = False
    found = features([samples], sample_rate=RATE, dynamic_range=None)
    assert_allclose(found, features([path], dynamic_range=None), atol=1e-3)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([], "no recordings"),
        ("a.wav", "Wrap a file in a list"),
        (np.zeros(100), "wrap it in a list"),
        (np.zeros((100, 2)), "wrap it in a list"),
        ([np.zeros((2, 100))], "transpose"),
        ([(np.zeros(100), RATE)], "sample_rate="),
        ([np.zeros(100), None], "recording 1 is None"),
        ([np.zeros(100), []], "no samples in recording 1"),
        ([[0, np.nan]], "recording 0 are NaN"),
        ([np.zeros(100, complex)], "real samples"),
        ([np.zeros(61 * RATE)], "recording 0 is over the limit of 60 s"),
    ],
)
def test_bad_input(X, message):
    with pytest.raises(ValueError, match=message):
        features(X, sample_rate=RATE)


def test_a_waveform_needs_its_rate():
    with pytest.raises(ValueError, match="sample_rate="):
        features([say(0)])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        features([tmp_path / "absent.wav"])


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.raw"])
@pytest.mark.parametrize(
    ("content", "message"), [(b"", "empty"), (b"Some notes.\n" * 99, "not in an audio")]
)
def test_a_file_without_audio_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{re.escape(name)}.*{message}"):
        features([write(tmp_path / "good.wav"), tmp_path / name])


@pytest.mark.parametrize("share", [0.001, 0.5, 0.95])
@pytest.mark.parametrize(
    "suffix", ["wav", "flac", "ogg", "mp3", "aiff", "au", "rf64", "w64"]
)
def test_a_truncated_file_is_named(tmp_path, suffix, share):
    path = write(tmp_path / f"cut.{suffix}", np.tile(say(0), 6))
    assert len(features([path])) > 250
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"cut.{suffix}.*truncated"):
        features([path])


@pytest.mark.parametrize("size", [0xFFFFFFFF, 0x7FFFF000])
def test_a_wav_file_written_to_a_pipe_is_not_called_truncated(tmp_path, size):
    path = write(tmp_path / "a.wav")
    expected, content = features([path]), bytearray(path.read_bytes())
    content[4:8] = content[40:44] = struct.pack("<I", size)
    path.write_bytes(content)
    assert_array_equal(features([path]), expected)


def test_an_mp3_file_without_a_length_tag_is_not_called_truncated(tmp_path):
    # The length is then guessed from the first frame, which silence makes small.
    path = write(tmp_path / "a.mp3", np.pad(say(0), RATE))
    content = path.read_bytes()
    path.write_bytes(content[content.index(content[:2], 30) :])
    assert soundfile.info(path).frames > len(soundfile.read(path)[0])
    assert len(features([path])) == pytest.approx(len(say(0)) / 160, abs=8)


def test_a_long_file_is_refused_before_it_is_decoded(tmp_path, monkeypatch):
    path = write(tmp_path / "long.flac", np.zeros(61 * RATE))
    assert len(features([path], max_duration=62)) > 6000
    monkeypatch.delattr(soundfile.SoundFile, "read")
    with pytest.raises(ValueError, match=r"long\.flac.*limit of 60 s"):
        features([path])


def test_only_files_need_soundfile(tmp_path, monkeypatch):
    path = write(tmp_path / "a.wav")
    monkeypatch.setitem(sys.modules, "soundfile", None)
    assert features([say(0)], sample_rate=RATE).shape[1] == 39
    with pytest.raises(ImportError, match=r"skbmm\[audio\]"):
        features([path])


def test_unusual_wav_files_are_read_rightly_or_refused(data_dir):
    paths = sorted((data_dir / "wav_formats").glob("*.wav"))
    assert len(paths) == 18
    for path in paths:
        recording = AudioFile(str(path), path.name, max_duration=1)
        if re.search("(36|45|53|64)bit.wav", path.name):
            with pytest.raises(ValueError, match=path.name):
                recording.read()
            continue
        found, rate = recording.read()
        assert f"-{rate}Hz" in path.name
        assert np.isfinite(features([path], band=(100, 600), n_bands=13)).all()
        if "ulaw" not in path.name:  # which SciPy does not read
            samples = wavfile.read(path)[1]
            kind = samples.dtype.kind
            scale = 1 if kind == "f" else 2.0 ** (8 * samples.itemsize - 1)
            expected = (samples / scale - (kind == "u")).reshape(len(samples), -1)
            assert_allclose(found, expected.mean(axis=1), atol=1e-6, err_msg=path.name)


def test_bytes_and_file_objects_are_read_whole_and_left_as_they_were(tmp_path):
    for path in (write(tmp_path / "a.wav"), write(tmp_path / "a.ogg")):
        with path.open("rb") as file:
            file.seek(5)
            for item in (path.read_bytes(), io.BytesIO(path.read_bytes()), file, file):
                assert_array_equal(features([item]), features([path]))
            assert file.tell() == 5
    with path.open() as text, pytest.raises(ValueError, match="open as text"):
        features([text])
    with pytest.raises(ValueError, match=r"recording 0.*not in an audio format"):
        features([b"\1\2\3" * 99])


def test_the_contents_choose_the_decoder_and_a_tag_need_not_be_utf8(tmp_path):
    av = pytest.importorskip("av")
    with av.open(file := io.BytesIO(), "w", format="mp4") as container:
        container.metadata["title"] = "cafXX"
        stream = container.add_stream("aac", rate=RATE)
        frame = av.AudioFrame.from_ndarray(say(0)[None].astype("f4"), "flt", "mono")
        frame.rate = RATE
        container.mux([*stream.encode(frame), *stream.encode()])
    (tmp_path / "a.wav").write_bytes(file.getvalue().replace(b"cafXX", b"caf\xe9\xff"))
    assert len(features([tmp_path / "a.wav"])) == pytest.approx(
        len(say(0)) / 160, abs=12
    )


def test_what_phones_and_browsers_write_is_the_same_word(data_dir):
    paths, words, speakers = load_recordings(data_dir / "fsdd")
    own = np.flatnonzero(speakers == "jackson")[1::5]
    model = recognizer().fit(paths[own], words[own])
    forms = [p for p in (data_dir / "audio_forms").iterdir() if p.suffix != ".md"]
    assert model.predict(forms).tolist() == ["7"] * 13
    samples, rate = soundfile.read(data_dir / "fsdd" / "7_jackson_0.wav")
    for path in forms:
        found, own_rate = AudioFile(str(path), path.name, 60).read()
        assert len(found) / own_rate > len(samples) / rate - 0.01, path.name


@pytest.mark.parametrize(
    "change",
    [
        lambda x, _: np.c_[x, -x],
        lambda x, _: np.r_[x / 20, np.zeros(5000), 1, -1, np.zeros(2000)],
        lambda x, noise: np.pad(x, 6000) + noise[: len(x) + 12000] * x.std() / 10**0.5,
    ],
    ids=["inverted channel", "click", "noise"],
)
def test_only_the_word_is_kept(change):
    noise = np.random.default_rng(0).normal(size=2 * RATE)
    found = features([change(say(0), noise)], sample_rate=RATE)
    clean = features([say(0)], sample_rate=RATE)
    assert len(found) == pytest.approx(len(clean), abs=6)
    assert found[:, 0].max() == pytest.approx(clean[:, 0].max(), rel=0.3)
