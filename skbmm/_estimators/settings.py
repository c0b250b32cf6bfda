"""From estimators' parameters to the recipes' settings, refusing any out of range.

Each function takes an estimator for its public parameters alone, so a transformer
reads the classifier that it holds exactly as that classifier reads itself.
"""

from typing import Any

from .._data.alphabet import find_alphabet
from .._data.labels import Examples, read_examples
from .._data.parameters import check_n_jobs, check_number, check_option, is_option
from .._data.reading import Input, warn_of_table
from .._data.topology import read_n_states, read_topology
from .._hmm.workers import Workers
from .._parallel import Pool
from .._recipes.settings import Layout, LinkRules, Mixtures, Procedure, Regression
from .._recipes.task import Task, make_task

MAX_MIX = 1024
MAX_LAG = 1000
MAX_CONTEXT_CLASSES = 64
_LEAST_ALPHA = 1e-10  # stands in for an alpha of zero, so that every score is finite

TRAININGS = ("baum-welch", "viterbi")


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


def _algorithms(classifier: Any) -> tuple[str, ...]:
    emits_symbols = hasattr(classifier, "alpha")
    return (
        ("forward", "viterbi", "any-path") if emits_symbols else ("forward", "viterbi")
    )


def read_training_data(
    estimator: Any, data: Input, y: Any, sample_weight: Any, name: str
) -> Examples:
    warn_of_table(data.is_table, estimator.n_states)
    return read_examples(data.sequences, y, sample_weight, name)


def read_task(
    estimator: Any, examples: Examples, workers: Workers, *, symbols: bool = False
) -> Task:
    return make_task(
        examples,
        workers,
        lexicon=estimator.lexicon,
        class_prior=estimator.class_prior,
        alphabet=find_alphabet(examples.sequences._packed) if symbols else None,
    )


def read_layout(estimator: Any, task: Task) -> Layout:
    silence = getattr(estimator, "silence", False)  # symbols have none
    check_option("silence", silence, True, False, "auto")
    is_open = task.alphabet is not None and is_option(estimator.topology, "auto")
    topology = None if is_open else read_topology(estimator.topology)
    n_states = read_n_states(estimator.n_states, task.vocabulary, topology)
    return Layout(n_states, topology, _unless_auto(silence, bool))


def read_procedure(estimator: Any, trainings: tuple[str, ...] = TRAININGS) -> Procedure:
    criterion = getattr(estimator, "criterion", "ml")  # symbols have no other
    check_option("criterion", criterion, "ml", "mmi", "mce")
    check_option("algorithm", estimator.algorithm, *_algorithms(estimator))
    check_option("training", estimator.training, *trainings)
    check_number("max_iter", estimator.max_iter, 1, integer=True)
    check_number("tol", estimator.tol, 0)
    return Procedure(
        estimator.algorithm,
        estimator.training,
        criterion,
        int(estimator.max_iter),
        float(estimator.tol),
    )


def read_alpha(estimator: Any) -> float:
    check_number("alpha", estimator.alpha, 0, 1e15)
    return max(float(estimator.alpha), _LEAST_ALPHA)


def read_mixtures(estimator: Any) -> Mixtures:
    check_number("n_mix", estimator.n_mix, 1, MAX_MIX, integer=True, also=["auto"])
    check_option("covariance_type", estimator.covariance_type, "diag", "full")
    check_number("var_floor", estimator.var_floor, 1e-10, 1e10, also=["auto"])
    return Mixtures(
        _unless_auto(estimator.n_mix, int),
        estimator.covariance_type == "full",
        _unless_auto(estimator.var_floor, float),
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
