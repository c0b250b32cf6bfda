"""`transcribe` and `listen` on long recordings by new speakers, beside PocketSphinx.

python -m benchmarks.listening [digits] [commands] [live]
"""

import os
import sys
import tempfile
import time
from functools import partial

import numpy as np

from skbmm import Segment

from .corpora import few_examples
from .measure import peak_megabytes, seconds, show, use_one_core
from .sounds import RATE, spoken
from .streams import commands_in_noise, long_noise, phrases, tally, word_errors
from .words import recogniser

N_PHRASES = 100  # for each speaker
CHUNK = RATE // 50
SPHINX_THRESHOLDS = 1e-10, 1e-3, 1e3, 1e10


def digits():
    X, y, folds, *_ = spoken("fsdd")
    show(
        "Word error; then with no threshold",
        "clips",
        *["300 ms", "50 ms", "0 ms"] * 2,
        width=9,
    )
    for features in ("encoder", "mfcc"):
        errors = np.zeros((3, 3))
        for seed, (train, test) in enumerate(folds):
            model = recogniser(features).fit(X[train], y[train])
            threshold, model.threshold = model.threshold_, -np.inf
            for k, gap in enumerate((0.3, 0.05, 0.0)):
                for rows, samples in phrases(
                    test, N_PHRASES, gap, np.random.default_rng(seed)
                ):
                    found = model.transcribe(samples)
                    kept = [s for s in found if s.confidence >= threshold]
                    errors[1:, k] += [
                        word_errors(y[rows], [s.label for s in f])
                        for f in (kept, found)
                    ]
                    errors[0, k] += (
                        0 if k else np.sum(model.predict(X[rows]) != y[rows])
                    )
        errors *= 100 / (4 * N_PHRASES * len(folds))
        show(features, errors[0, 0], *errors[1:].ravel(), width=9)


def sphinx(words, threshold):
    """Return PocketSphinx's keyword search, with its own model of US English."""
    from pocketsphinx import Decoder

    with tempfile.NamedTemporaryFile("w") as keywords:
        keywords.write("".join(f"{word} /{threshold}/\n" for word in words))
        keywords.flush()
        decoder = Decoder(kws=keywords.name, lm=None, logfn=os.devnull)

    def search(samples):
        decoder.start_utt()
        decoder.process_raw(
            (samples.clip(-1, 1) * 32767).astype("<i2").tobytes(), full_utt=True
        )
        decoder.end_utt()
        hits = [
            Segment(s.word.strip(), s.start_frame / 100, s.end_frame / 100, s.prob)
            for s in decoder.seg() or ()
        ]
        # Of the hits that overlap, only the best is kept.
        kept = []
        for hit in sorted(hits, key=lambda hit: -hit.confidence):
            if all(hit.start >= s.end or hit.end <= s.start for s in kept):
                kept.append(hit)
        return kept

    return search


def scenes():
    """Yield each fold's examples, its recording with its events, and one of noise."""
    X, y, folds, *_ = few_examples(spoken("speech_commands"), 30)
    for seed, (train, test) in enumerate(folds):
        random = np.random.default_rng(seed)
        yield (
            (X[train], y[train]),
            commands_in_noise(test, random),
            long_noise(600, random),
        )


def commands():
    results = {}
    for examples, (samples, events), noise in scenes():
        searches = {
            f: recogniser(f).fit(*examples).set_params(n_jobs=1).transcribe
            for f in ("encoder", "mfcc")
        }
        searches |= {
            f"PocketSphinx at {t:g}": sphinx(np.unique(examples[1]), t)
            for t in SPHINX_THRESHOLDS
        }
        for name, search in searches.items():
            found, fired, extra = tally(events, search(samples))
            row = [100 * found, 100 * fired, extra, len(search(noise))]
            results.setdefault(name, []).append(row)
    show("Ten minutes", "found", "others fire", "extra", "in noise")
    for name, rows in results.items():
        show(name, *np.mean(rows, axis=0))


def feed(listener, samples):
    """Yield each word, and when it was given: the audio's time, plus the call's."""
    for end in range(CHUNK, len(samples), CHUNK):
        start = time.perf_counter()
        for segment in listener.update(samples[end - CHUNK : end]):
            yield segment, end / RATE + time.perf_counter() - start


def live():
    examples, (samples, events), _ = next(scenes())
    models = [
        recogniser(f).fit(*examples).set_params(n_jobs=1) for f in ("encoder", "mfcc")
    ]
    ends = np.array([event.end for event in events])
    use_one_core()
    searches = [sphinx(models[0].classes_, 1), *(m.transcribe for m in models)]
    theirs, *ours = (seconds(partial(search, samples)) for search in searches)
    show(
        "transcribe, times PocketSphinx's speed",
        *theirs / np.array(ours),
        f"({theirs:.1f} s)",
    )
    show(
        "In chunks of 20 ms",
        "median delay",
        "95% within",
        "% of a core",
        "MB, 6 min",
        "MB, 60 min",
    )
    for model in models:
        given = list(feed(model.listen(RATE), samples))
        delays = [moment - ends[abs(ends - s.end).argmin()] for s, moment in given]
        taken = seconds(lambda m=model: list(feed(m.listen(RATE), samples)))

        def minutes(n, listener=model.listen):
            listener = listener(RATE)
            for second in range(60 * n):
                listener.update(samples[second % 600 * RATE :][:RATE])

        peaks = [peak_megabytes(lambda n=n: minutes(n)) for n in (6, 60)]
        show(model.features, *np.quantile(delays, [0.5, 0.95]), taken / 6, *peaks)


if __name__ == "__main__":
    for table in sys.argv[1:] or ["digits", "commands", "live"]:
        globals()[table]()
