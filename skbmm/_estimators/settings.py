"""From estimators' parameters to the recipes' settings, refusing any out of range.

Each function takes an estimator for its public parameters alone, so a transformer
reads the classifier that it holds exactly as that classifier reads itself.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._data.alphabet import Alphabet, find_alphabet
from .._data.labels import (
    Examples,
    class_indices,
    joined_labels,
    read_examples,
    read_priors,
)
from .._data.parameters import (
    MAX_LAG,
    by_key,
    check_n_jobs,
    check_number,
    check_option,
    is_option,
)
from .._data.reading import Input, warn_of_table
from .._data.topology import read_n_states, read_topology
from .._data.vocabulary import Vocabulary, read_vocabulary
from .._hmm.corpus import make_corpus
from .._hmm.workers import Workers
from .._parallel import Pool
from .._recipes.buried.bmm import BuriedSettings
from .._recipes.fitted import FittedModel
from .._recipes.settings import (
    GAUSSIAN_TOL,
    Layout,
    LinkRules,
    Mixtures,
    Procedure,
    Regression,
)
from .._recipes.task import Task
from .._recipes.updating.growing import old_vocabulary, places
from .._recipes.updating.update import examples_of

MAX_MIX = 1024
MAX_ORDER = 16
MAX_CONTEXT_CLASSES = 64
_LEAST_ALPHA = 1e-10  # stands in for an alpha of zero, so that every score is finite

COVARIANCE_TYPES = "diag", "full", "tied", "spherical"
TRAININGS = "baum-welch", "viterbi"


def _unless_auto(value: Any, kind: type) -> Any:
    return None if is_option(value, "auto") else kind(value)


def open_pool(estimator: Any, name: str) -> Pool:
    """Return the workers of a `fit`, which reports its progress under `name`."""
    check_n_jobs(estimator.n_jobs)
    check_number("verbose", estimator.verbose, 0, integer=True, also=[False, True])
    return Pool(estimator.n_jobs, estimator.verbose, name)


def check_scoring(classifier: Any) -> None:
    """Check the parameters that apply after `fit`, and may have changed since."""
    check_option("algorithm", classifier.algorithm, *_algorithms(classifier))
    check_n_jobs(classifier.n_jobs)


def read_sampling(n_samples: Any, n_frames: Any, seed: Any) -> np.random.RandomState:
    """Check the arguments of `sample`, and return its source of randomness."""
    check_number("n_samples", n_samples, 1, integer=True)
    check_number("n_frames", n_frames, 1, integer=True, also=[None])
    return check_random_state(seed)


def _emits_symbols(classifier: Any) -> bool:
    return hasattr(classifier, "alpha")


def _algorithms(classifier: Any) -> tuple[str, ...]:
    common = "forward", "viterbi"
    return (*common, "any-path") if _emits_symbols(classifier) else common


def read_training_data(
    estimator: Any, data: Input, y: Any, sample_weight: Any, groups: Any, name: str
) -> Examples:
    warn_of_table(data.is_table, estimator.n_states)
    return read_examples(
        data.sequences,
        y,
        name,
        sample_weight=sample_weight,
        class_weight=estimator.class_weight,
        groups=groups,
    )


def read_task(estimator: Any, examples: Examples, workers: Workers) -> Task:
    """Number the classes, and sort the examples into a corpus."""
    vocabulary = read_vocabulary(examples.labels, estimator.lexicon)
    packed = examples.sequences._packed
    alphabet = find_alphabet(packed) if _emits_symbols(estimator) else None
    return _task(estimator, examples, vocabulary, alphabet, 0.0, workers)


def read_update(
    estimator: Any, fitted: FittedModel, examples: Examples, workers: Workers
) -> Task:
    """Return the task of learning more examples, whose words and symbols may be new."""
    vocabulary = known = old_vocabulary(fitted)
    if (places(np.unique(examples.labels), known.classes) < 0).any():
        labels = joined_labels(known.classes, examples.labels)
        if known.is_shared and not isinstance(by_key(estimator.lexicon), dict):
            raise ValueError(
                "To add a class, set lexicon to a dict that spells them all."
            )
        vocabulary = read_vocabulary(
            labels, estimator.lexicon if known.is_shared else None
        )
    old_words = places(vocabulary.classes, known.classes)
    seen = np.where(old_words < 0, 0.0, examples_of(fitted)[0, old_words])
    alphabet = fitted.alphabet and fitted.alphabet.extended(examples.sequences._packed)
    return _task(estimator, examples, vocabulary, alphabet, seen, workers)


def _task(
    estimator: Any,
    examples: Examples,
    vocabulary: Vocabulary,
    alphabet: Alphabet | None,
    earlier_counts: np.ndarray | float,
    workers: Workers,
) -> Task:
    layout = _read_layout(estimator, vocabulary)
    classes, packed = vocabulary.classes, examples.sequences._packed
    corpus = make_corpus(
        packed if alphabet is None else alphabet.encode(packed),
        class_indices(classes, examples.labels),
        examples.weights,
        workers,
        examples.groups,
    )
    counts = earlier_counts + np.bincount(corpus.words, corpus.weights, len(classes))
    priors = read_priors(estimator.class_prior, classes, counts)
    return Task(corpus, vocabulary, layout, priors, alphabet)


def _read_layout(estimator: Any, vocabulary: Vocabulary) -> Layout:
    silence = False if _emits_symbols(estimator) else estimator.silence
    check_option("silence", silence, True, False, "auto")
    topology = read_topology(estimator.topology)
    n_states = read_n_states(estimator.n_states, vocabulary, topology)
    return Layout(n_states, topology, _unless_auto(silence, bool))


def read_procedure(estimator: Any, trainings: tuple[str, ...] = TRAININGS) -> Procedure:
    criterion = "ml" if _emits_symbols(estimator) else estimator.criterion
    check_option("criterion", criterion, "ml", "mmi", "mce")
    check_option("algorithm", estimator.algorithm, *_algorithms(estimator))
    check_option("training", estimator.training, *trainings)
    check_number("max_iter", estimator.max_iter, 1, integer=True)
    is_buried = "fixed-alignment" in trainings
    check_number("tol", estimator.tol, 0, also=["auto"] if is_buried else [])
    tol = _unless_auto(estimator.tol, float)
    return Procedure(
        estimator.algorithm,
        estimator.training,
        criterion,
        int(estimator.max_iter),
        GAUSSIAN_TOL if tol is None else tol,
        is_hasty=tol is None,
    )


def read_alpha(estimator: Any) -> float | None:
    if not _emits_symbols(estimator):
        return None
    check_number("alpha", estimator.alpha, 0, 1e15, also=["auto"])
    alpha = _unless_auto(estimator.alpha, float)
    return None if alpha is None else max(alpha, _LEAST_ALPHA)


def read_order(estimator: Any) -> int | None:
    check_number("order", estimator.order, 0, MAX_ORDER, integer=True, also=["auto"])
    return _unless_auto(estimator.order, int)


def read_mixtures(estimator: Any) -> Mixtures:
    check_number("n_mix", estimator.n_mix, 1, MAX_MIX, integer=True, also=["auto"])
    check_option("covariance_type", estimator.covariance_type, *COVARIANCE_TYPES)
    check_number("var_floor", estimator.var_floor, 1e-10, 1e10, also=["auto"])
    return Mixtures(
        _unless_auto(estimator.n_mix, int),
        estimator.covariance_type in ("full", "tied"),
        _unless_auto(estimator.var_floor, float),
        estimator.covariance_type in ("spherical", "tied"),
    )


def read_link_rules(estimator: Any) -> LinkRules:
    check_number("n_links", estimator.n_links, 0, integer=True)
    check_number("max_lag", estimator.max_lag, 0, MAX_LAG, integer=True)
    check_option("context", estimator.context, "past", "causal", "all")
    for name in ("tau_u", "tau_q", "tau_g"):
        check_number(name, getattr(estimator, name), 0, finite=False)
    check_number("tau_c", estimator.tau_c, 0, finite=False, also=["auto"])
    check_option("confusable", estimator.confusable, "all", "other-words", "confused")
    check_option("debias", estimator.debias, True, False)
    return LinkRules(
        estimator.n_links,
        estimator.max_lag,
        estimator.context,
        estimator.tau_u,
        estimator.tau_q,
        estimator.tau_g,
        _unless_auto(estimator.tau_c, float),
        estimator.confusable,
        estimator.debias,
    )


def read_regression(estimator: Any) -> Regression:
    n_classes = estimator.n_context_classes
    check_number("link_shrinkage", estimator.link_shrinkage, 0, 1e15)
    check_number("n_context_classes", n_classes, 1, MAX_CONTEXT_CLASSES, integer=True)
    return Regression(float(estimator.link_shrinkage), int(n_classes))


def read_buried(classifier: Any, hmm: Any = None) -> BuriedSettings:
    """Read a BMMClassifier, whose HMM is `hmm` or else follows its own parameters."""
    procedure = read_procedure(classifier, (*TRAININGS, "fixed-alignment"))
    if hmm is None:
        training = "viterbi" if procedure.training == "viterbi" else "baum-welch"
        bootstrap = replace(
            procedure, training=training, criterion="ml", is_hasty=False
        )
    else:
        bootstrap = read_procedure(hmm)
    return BuriedSettings(
        read_mixtures(classifier if hmm is None else hmm),
        bootstrap,
        read_link_rules(classifier),
        read_regression(classifier),
        procedure,
    )
