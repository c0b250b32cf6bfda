"""Time the audio front end against three other libraries, on one thread.

All do the same steps on the same files: decoding with soundfile, 20 mel bands every
10 ms, endpointing, a floor, RASTA, 13 cepstra and two deltas. The others compute the
mel bands and borrow our code for the rest, including our compiled deltas.

    SKBMM_DATA=corpora python -m benchmarks.audio_speed
"""

import os
import time
from pathlib import Path

import kaldi_native_fbank as knf
import librosa
import numpy as np
import python_speech_features
import soundfile
from scipy import fft
from threadpoolctl import threadpool_limits

from skbmm.audio import SpeechFeatures
from skbmm.audio._cepstra.channel import rasta
from skbmm.audio._input.endpoints import find_speech
from skbmm.datasets import load_recordings
from skbmm.preprocessing import Deltas

REPEATS = 5
N_BANDS = 20


def librosa_bands(samples, rate):
    return librosa.feature.melspectrogram(
        y=np.append(samples[:1], samples[1:] - 0.95 * samples[:-1]),
        sr=rate,
        n_mels=N_BANDS,
        n_fft=rate // 40,
        hop_length=rate // 100,
        window="hamming",
        center=False,
    ).T


def python_speech_features_bands(samples, rate):
    return python_speech_features.fbank(
        samples, rate, nfilt=N_BANDS, nfft=rate // 40, winfunc=np.hamming
    )[0]


def kaldi_bands(samples, rate):
    options = knf.FbankOptions()
    options.frame_opts.samp_freq = rate
    options.frame_opts.dither = 0
    options.frame_opts.window_type = "hamming"
    options.mel_opts.num_bins = N_BANDS
    options.use_log_fbank = False
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(rate, samples.tolist())  # faster than passing the array
    bank.input_finished()
    return np.array([bank.get_frame(k) for k in range(bank.num_frames_ready)])


def front_end(mel_bands):
    basis = fft.dct(np.eye(N_BANDS, dtype=np.float32), norm="ortho")[:, :13]

    def cepstra(path):
        bands = mel_bands(*soundfile.read(path, dtype="float32"))
        power = bands.mean(axis=1)
        first, last = find_speech(bands, power, 0.01, 0)
        speech = bands[first : last + 1]
        return rasta(np.log(speech / (power.max() * 10**-4.8) + 1), 0.01) @ basis

    return lambda paths: Deltas(order=2, width=3).transform(list(map(cepstra, paths)))


def best_times(extractors, paths):
    """Take turns, so that a busy spell slows every library alike."""
    times = dict.fromkeys(extractors, np.inf)
    for _ in range(REPEATS):
        for name, extract in extractors.items():
            start = time.perf_counter()
            extract(paths)
            times[name] = min(times[name], time.perf_counter() - start)
    return times


def main():
    for corpus in ("speech_commands", "fsdd"):
        paths = load_recordings(Path(os.environ["SKBMM_DATA"], corpus))[0][::3]
        extractors = {
            "skbmm": SpeechFeatures().fit_transform,
            "python_speech_features": front_end(python_speech_features_bands),
            "kaldi-native-fbank": front_end(kaldi_bands),
            "librosa": front_end(librosa_bands),
            "decoding": lambda paths: [
                len(soundfile.read(path, dtype="float32")) for path in paths
            ],
        }
        with threadpool_limits(1):
            times = best_times(extractors, paths)
        decoding, ours = times.pop("decoding"), times["skbmm"]
        milliseconds = 1000 / len(paths)
        print(f"{corpus}: decoding takes {decoding * milliseconds:.3f} ms a file")
        print(f"  {'':24}{'ms a file':>10}{'ratio':>8}{'after decoding':>16}")
        for name, seconds in times.items():
            print(
                f"  {name:24}{seconds * milliseconds:10.3f}{seconds / ours:8.2f}"
                f"{(seconds - decoding) / (ours - decoding):16.2f}"
            )


if __name__ == "__main__":
    main()
