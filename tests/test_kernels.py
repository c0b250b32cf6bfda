"""No array, however wrong, makes a kernel leave its memory.

These pass by raising or by returning. Under AddressSanitizer they also prove that
returning took no stray read.
"""

import os
import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import pytest
from sklearn.base import clone
from support import DISCRETE, GAUSSIAN, data_for, each, with_model

from skbmm import GMMHMMClassifier, Sequences
from skbmm._estimators.base import result_of
from skbmm._hmm import scoring
from skbmm._hmm.kernels import LEVEL, LEVELS, vectorised
from skbmm._hmm.workers import Workers


def test_the_level_can_be_forced():
    assert (os.environ.get("SKBMM_SIMD") or LEVELS[0]) == LEVEL
    assert vectorised.__name__.endswith(LEVEL)
    result = subprocess.run(
        [sys.executable, "-c", "from skbmm import BMMClassifier"],
        env=os.environ | {"SKBMM_SIMD": "mmx"},
        capture_output=True,
        text=True,
    )
    assert "SKBMM_SIMD is 'mmx'" in result.stderr


def test_a_level_that_was_not_built_is_passed_over():
    code = """
import importlib.util
find = importlib.util.find_spec
absent = ("avx512", "avx2", "neon")
importlib.util.find_spec = lambda name, *a: not name.endswith(absent) and find(name, *a)
from skbmm._hmm.kernels import LEVELS, vectorised
print(LEVELS, vectorised.__name__)
"""
    environment = os.environ | {"SKBMM_SIMD": ""}
    out = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert out.split() == [b"['portable']", b"skbmm._hmm.kernels.portable"]


@pytest.mark.parametrize("name", ["starts", "lengths"])
@pytest.mark.parametrize("value", [-1, 10**4, -(2**63)])
def test_sequences_that_point_outside_their_frames_are_refused(name, value):
    X, y = data_for(GMMHMMClassifier())
    model, X = GMMHMMClassifier().fit(X, y), Sequences(X)
    getattr(X, name)[-1] = value
    for call in (model.predict, lambda X: model.align(X, y), lambda X: model.fit(X, y)):
        with pytest.raises((ValueError, IndexError)):
            call(X)


def corruptions(record):
    """Yield copies of an engine record, each with one array spoilt."""
    for field in fields(record):
        value = getattr(record, field.name)
        if hasattr(value, "__dataclass_fields__"):
            spoilt = corruptions(value)
        elif isinstance(value, np.ndarray) and value.ndim and value.size:
            spoilt = [value[:-1], value[..., :-1], value[::-1], value[None], 0 * value]
            for wrong in (
                (-3, 7, 10**6) if value.dtype.kind == "i" else (np.nan, -np.inf)
            ):
                spoilt.append(value.copy())
                spoilt[-1].flat[value.size // 2] = wrong
        else:
            continue
        for change in spoilt:
            yield replace(record, **{field.name: change})


@each(
    {
        k: (GAUSSIAN | DISCRETE)[k]
        for k in ("bmm-contexts", "bmm-full", "discrete-any-path")
    }
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_spoilt_model_raises_or_returns(template):
    X, y = data_for(template, 20)
    classifier, outcomes = clone(template).fit(X, y), set()
    calls = [
        lambda: classifier.log_likelihood(X),
        lambda: classifier.align(X, y),
        lambda: classifier.align_proba(X, y),
        lambda: classifier.segment(X[:2]),
        lambda: classifier.stream().update(X[0]),
        lambda: classifier.sample(2, random_state=0),
    ]
    for model in list(corruptions(result_of(classifier).model)):
        classifier = with_model(classifier, model)
        for call in calls:
            try:
                call()
                outcomes.add("returned")
            except (ValueError, IndexError, TypeError, ZeroDivisionError):
                outcomes.add("raised")
    assert outcomes == {"returned", "raised"}


def test_a_wrong_feature_count_cannot_reach_the_kernel():
    X, y = data_for(GMMHMMClassifier())
    model, narrow = result_of(GMMHMMClassifier().fit(X, y)).model, [X[0][:, :2]]
    with pytest.raises(ValueError, match="do not fit the model"):
        scoring.state_scores(model.states, Sequences(narrow)._packed, Workers())
