"""``skbmm train`` and ``skbmm evaluate``."""

import errno
import os
from argparse import Namespace
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold

from .._hmm.packed import ranks_within
from .._persistence.archive import is_saved_model, save
from ..audio import EncoderFeatures, WordRecognizer
from ..audio._encoder.clips import speech_span
from ..audio._input.jobs import progress_bar
from ..audio._input.recordings import as_recordings
from ..audio._input.resampling import resample
from ..audio._word_recognizer import LONGEST_WORD
from ..audio._words.sounds import RATE
from ..datasets import load_recordings
from .terminal import as_text, complain, shows_progress

_N_FOLDS = 5
_MOST_NAMES, _MOST_CONFUSIONS = 30, 20
_LONGEST_SAYING = 4.0  # seconds, of a word or a short phrase
_FEW_HELD_OUT = 30


class _Folder:
    """The recordings that were asked for, and how to learn from them."""

    def __init__(self, arguments: Namespace) -> None:
        self.paths, self.words, self.speakers = load_recordings(
            arguments.folder, arguments.pattern
        )
        features = arguments.features
        self._features = (
            features if features in ("encoder", "mfcc") else EncoderFeatures(features)
        )
        self._background = arguments.background and [
            file for path in arguments.background for file in _files_at(path)
        ]
        print(f"{len(self.paths)} recordings")
        print(f"Words: {_counted(self.words)}")
        if self.speakers is None:
            print("Speakers: the files' names do not tell (see --pattern)")
        else:
            print(f"Speakers: {_counted(self.speakers)}")
        _warn_of_long_takes(self.paths)

    def fit(self, rows: np.ndarray | slice) -> WordRecognizer:
        model = WordRecognizer(self._features, n_jobs=-1, verbose=shows_progress())
        return model.fit(self.paths[rows], self.words[rows], self._background)

    def folds(self) -> tuple[list[np.ndarray], str]:
        """Return the rows to hold out in turn, if any can be, and what they are."""
        places, kind = np.empty(len(self.words), dtype=int), "new speakers"
        if self.speakers is not None and (n := len(set(self.speakers))) > 1:
            splits = GroupKFold(min(n, _N_FOLDS)).split(places, groups=self.speakers)
            for place, (_, rows) in enumerate(splits):
                places[rows] = place
            if folds := self._known(places):
                return folds, kind
        ranks = ranks_within(np.unique_counts(self.words).counts)
        places[np.argsort(self.words, kind="stable")] = ranks % _N_FOLDS
        return self._known(places), "other takes by the same speakers"

    def _known(self, places: np.ndarray) -> list[np.ndarray]:
        """Hold out only words that are also left to learn from."""
        folds = [
            np.flatnonzero((places == k) & np.isin(self.words, self.words[places != k]))
            for k in np.unique(places)
        ]
        return [rows for rows in folds if len(rows)]

    def report(self, folds: list[np.ndarray], kind: str) -> Counter[tuple[str, str]]:
        """Print the held-out accuracy, and count each word and what it was heard as."""
        pairs: Counter[tuple[str, str]] = Counter()
        n_accepted = 0
        title = "Held out" if shows_progress() else None
        with progress_bar(title, len(folds), "folds") as advance:
            for rows in folds:
                is_used = np.ones(len(self.words), dtype=bool)
                is_used[rows] = False
                if kind == "new speakers" and self.speakers is not None:
                    is_used &= ~np.isin(self.speakers, self.speakers[rows])
                model = self.fit(is_used)
                heard, scores = model._judge(self.paths[rows])
                said = self.words[rows]
                pairs.update(zip(said.tolist(), heard.tolist(), strict=True))
                n_accepted += np.sum((heard == said) & (scores >= model.threshold_))
                advance(1)
        n, n_right = pairs.total(), sum(n for (a, b), n in pairs.items() if a == b)
        print(
            f"Held-out accuracy: {n_right / n:.1%} of {n} recordings ({kind}); "
            f"{n_accepted / n:.1%} are right and over the threshold"
        )
        return pairs


def _files_at(path: str) -> list[str]:
    if os.path.isdir(path):
        return load_recordings(path, "(?P<word>.)")[0].tolist()  # any name matches
    return [path]


def _warn_of_long_takes(paths: np.ndarray) -> None:
    """Several takes in one file would be learned as one word, which is never found."""
    for take in as_recordings(paths, None, LONGEST_WORD):
        with take.open() as (rate, n_samples, _):
            if n_samples is not None and n_samples <= _LONGEST_SAYING * rate:
                continue
        start, stop = speech_span(resample(*take.read(), RATE))
        if (seconds := (stop - start) / RATE) > _LONGEST_SAYING:
            complain(
                f"warning: the sound in {take.name} lasts {seconds:.0f} s, and all of "
                "it is learned as one word. Give each take a file of its own."
            )
            return


def _counted(names: np.ndarray) -> str:
    counts = sorted(Counter(names.tolist()).items())
    shown = ", ".join(f"{as_text(name)} ({n})" for name, n in counts[:_MOST_NAMES])
    rest = len(counts) - _MOST_NAMES
    return shown + (f", and {rest} more" if rest > 0 else "")


def train(arguments: Namespace) -> None:
    output = Path(arguments.output)
    # `save` would find these out only after the work.
    if output.is_dir() or not output.resolve().parent.is_dir():
        code = errno.EISDIR if output.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), arguments.output)
    if output.is_file() and output.stat().st_size and not is_saved_model(output):
        raise ValueError(
            f"'{output}' exists and is no model. Name another file after -o."
        )
    folder = _Folder(arguments)
    save(folder.fit(slice(None)).set_params(verbose=0, n_jobs=None), output)
    print(f"Saved {as_text(output)}")
    folds, kind = folder.folds()
    if folds:
        folder.report(folds[:1], kind)
        if len(folds) > 1 and len(folds[0]) < _FEW_HELD_OUT:
            print("So few tell little. 'skbmm evaluate' holds out all of them in turn.")
    else:
        print("Held-out accuracy: unknown, since no word has a second recording")


def evaluate(arguments: Namespace) -> None:
    folder = _Folder(arguments)
    folds, kind = folder.folds()
    if not folds:
        raise ValueError(
            "A word needs two recordings: one to learn from, and one to test."
        )
    pairs = folder.report(folds, kind)
    confusions = Counter({(a, b): n for (a, b), n in pairs.items() if a != b})
    print("Confusions:" if confusions else "No confusions")
    for (word, heard), n in confusions.most_common(_MOST_CONFUSIONS):
        total = np.sum(folder.words == word)
        print(f'{n:5} of {total} "{as_text(word)}" heard as "{as_text(heard)}"')
