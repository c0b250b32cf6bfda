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
from ..audio._input.jobs import progress_bar
from ..datasets import load_recordings
from .terminal import as_text, shows_progress

_N_FOLDS = 5
_MOST_NAMES, _MOST_CONFUSIONS = 30, 20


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
