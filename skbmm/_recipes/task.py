"""What a recipe is given to learn from."""

from dataclasses import dataclass, replace

import numpy as np

from .._data.alphabet import Alphabet
from .._data.vocabulary import Vocabulary
from .._hmm.corpus import Corpus
from .settings import Layout


@dataclass(frozen=True, eq=False)
class Task:
    """The examples in canonical order, and the words to tell apart."""

    corpus: Corpus
    vocabulary: Vocabulary
    layout: Layout
    priors: np.ndarray  # (classes,)
    alphabet: Alphabet | None  # if the corpus holds the codes of symbols

    def only(self, words: np.ndarray) -> "Task":
        """Return the task of telling some of the words apart, numbered anew."""
        vocabulary, corpus = self.vocabulary, self.corpus
        corpus = corpus.take(np.isin(corpus.words, words))
        spellings = [vocabulary.spellings[word] for word in words]
        units = np.unique(np.concatenate(spellings))
        return Task(
            replace(corpus, words=np.searchsorted(words, corpus.words)),
            Vocabulary(
                vocabulary.classes[words],
                vocabulary.units[units],
                [np.searchsorted(units, spelling).tolist() for spelling in spellings],
                vocabulary.is_shared,
            ),
            replace(
                self.layout, n_states=tuple(self.layout.n_states[u] for u in units)
            ),
            self.priors[words],
            self.alphabet,
        )
