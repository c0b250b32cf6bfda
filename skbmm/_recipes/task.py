"""What a recipe is given to learn from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.alphabet import Alphabet
from .._data.labels import Examples, class_indices, read_priors
from .._data.vocabulary import Vocabulary, read_vocabulary
from .._hmm.corpus import Corpus, make_corpus
from .._hmm.workers import Workers


@dataclass(frozen=True, eq=False)
class Task:
    """The examples in canonical order, and the classes to tell apart."""

    corpus: Corpus
    vocabulary: Vocabulary
    priors: np.ndarray  # (classes,)
    alphabet: Alphabet | None  # if the corpus holds the codes of symbols


def make_task(
    examples: Examples,
    workers: Workers,
    *,
    lexicon: Any,
    class_prior: Any,
    alphabet: Alphabet | None = None,
) -> Task:
    vocabulary = read_vocabulary(examples.labels, lexicon)
    classes, packed = vocabulary.classes, examples.sequences._packed
    corpus = make_corpus(
        packed if alphabet is None else alphabet.encode(packed),
        class_indices(classes, examples.labels),
        examples.weights,
        workers,
    )
    counts = np.bincount(corpus.words, corpus.weights, len(classes))
    return Task(corpus, vocabulary, read_priors(class_prior, classes, counts), alphabet)
