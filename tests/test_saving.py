"""`save` and `load`: exact, atomic, and safe on any file."""

import json
import os
import re
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import saved_models_v2
from numpy.testing import assert_allclose, assert_array_equal
from saved_models import PIPELINES, VARIANTS, data_of
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from support import LINKED, data_for, every_classifier, words

import skbmm
from skbmm import (
    BMMClassifier,
    DiscreteHMMClassifier,
    GMMHMMClassifier,
)
from skbmm._data.parameters import same_value
from skbmm._persistence import archive
from skbmm.preprocessing import Deltas, Framewise, VectorQuantizer

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skbmm"


def round_trip(model, path):
    skbmm.save(model, path)
    return skbmm.load(path)


@every_classifier
def test_a_classifier_comes_back_bit_for_bit(template, path):
    X, y = data_for(template)
    model = clone(template).fit(X, y)
    loaded = round_trip(model, path)
    assert vars(loaded).keys() == vars(model).keys()
    assert same_value(loaded.get_params(), model.get_params())
    for method in ("log_likelihood", "predict_proba", "score_samples"):
        assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    assert_array_equal(getattr(loaded, "links_", 0), getattr(model, "links_", 0))


@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipeline_comes_back_bit_for_bit(name, path):
    X, y = data_of(name)
    model = round_trip(PIPELINES[name], path).fit(X, y)
    expected = model.predict_log_proba(X)
    assert_array_equal(round_trip(model, path).predict_log_proba(X), expected)
    joblib.dump(model, path)
    assert_array_equal(joblib.load(path, mmap_mode="r").predict_log_proba(X), expected)


@pytest.mark.parametrize("name", PIPELINES | VARIANTS)
def test_version_1_files_give_their_old_scores_and_save_again(name, path):
    X, y = data_of(name)
    old = skbmm.load(FIXTURES / f"{name}-v1.skbmm")
    source = "expected-v1.json" if name in PIPELINES else "expected-variants-v1.json"
    expected = json.loads((FIXTURES / source).read_text())[name]
    for model in (old, round_trip(old, path)):
        log_proba = model.predict_log_proba(X[:3])
        assert_allclose(log_proba, expected["log_proba"], 1e-3, 1e-3)
        assert_allclose(
            model.score_samples(X[:3]), expected["score_samples"], 1e-3, 1e-3
        )
        last, Z = model, X[:3]
        if hasattr(model, "steps"):
            last, Z = model[-1], model[:-1].transform(Z)
        if name in VARIANTS:
            assert_allclose(last.log_likelihood(Z), expected["log_likelihood"], 1e-5)
        assert len(last.models_) == len(last.classes_)
        if name != "bmm-full":  # which has future links
            assert len(last.sample(3)[0]) == 3
    assert json.loads(entries(path)["model.json"])["version"] == 2
    if name in PIPELINES:
        assert clone(old).fit(X, y).score(X, y) > 0.8


EXPECTED_V2 = json.loads((FIXTURES / "expected-v2.json").read_text())


@pytest.mark.parametrize("name", EXPECTED_V2)
def test_version_2_files_give_their_old_answers_and_save_again(name, path):
    if name.startswith("audio"):
        pytest.importorskip("tqdm")
    X, _ = saved_models_v2.data_for(name)
    old = skbmm.load(FIXTURES / f"{name}-v2.skbmm")
    for model in (old, round_trip(old, path)):
        found = saved_models_v2.answers(model, X)
        assert found.keys() == EXPECTED_V2[name].keys()
        for method, expected in EXPECTED_V2[name].items():
            assert_allclose(found[method], expected, 1e-2, 1e-2, err_msg=method)
    if hasattr(old, "partial_fit"):
        assert "zu" in old.partial_fit(X[:3], ["up", "zu", "zu"]).classes_


def test_every_estimator_has_a_version_2_file():
    texts = b"".join(entries(f)["model.json"] for f in FIXTURES.glob("*-v2.skbmm"))
    for module in (skbmm, skbmm.audio, skbmm.preprocessing):
        for name in module.__all__:
            if hasattr(getattr(module, name), "fit"):
                assert f'"estimator":"{name}"'.encode() in texts


def test_an_unfitted_version_1_file_keeps_its_parameters():
    model = skbmm.load(FIXTURES / "unfitted-v1.skbmm")
    assert (model[0].transformer.n_components, model[2].tol) == (2, 0.5)
    assert model[1].estimator.n_states == 3


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([-5, 257], dtype=np.int16),
        np.array([1.0, 2.0]),
        np.array(["ja", "否"]),
        np.array(["a", "b"], dtype=object),
    ],
)
def test_labels_columns_and_parameters_keep_their_types(labels, path):
    X, y = words()
    X = [pd.DataFrame(x, columns=list("abcd")) for x in X]
    model = BMMClassifier(
        dict(zip(labels.tolist(), [np.int64(2), 2], strict=True)),
        topology=np.array([[1, 1], [0, 1]]),
        class_prior=(0.4, 0.6),
        tau_g=np.inf,
        memory=path.parent,
    ).fit(X, labels[y % 2])
    loaded = round_trip(model, path)
    assert loaded.predict(X).dtype == labels.dtype
    assert repr(loaded.get_params()) == repr(model.get_params())
    assert loaded.feature_names_in_.tolist() == list("abcd")


def test_a_random_state_is_kept(path):
    loaded = round_trip(VectorQuantizer(random_state=np.random.RandomState(3)), path)
    assert loaded.random_state.rand() == np.random.RandomState(3).rand()


def test_what_cannot_be_saved_is_named(path):
    class Custom(GMMHMMClassifier):
        pass

    for model, message in [
        (
            make_pipeline(Framewise(MinMaxScaler())),
            "Framewise.transformer.*MinMaxScaler",
        ),
        (Custom(), "Custom"),
        (GridSearchCV(GMMHMMClassifier(), {}).fit(*words()), "best_estimator_"),
        (str(path), "an estimator and then a path"),
    ]:
        with pytest.raises(ValueError, match=message):
            skbmm.save(model, path)
    assert not list(path.parent.iterdir())


def test_a_failed_save_leaves_the_earlier_file_whole(path, monkeypatch):
    skbmm.save(GMMHMMClassifier(7), path)
    path.chmod(0o600)
    write = zipfile.ZipFile.writestr

    def fill_the_disk(self, info, data):
        if info.filename == "arrays/3":
            raise OSError(28, "No space left on device")
        write(self, info, data)

    model = GMMHMMClassifier().fit(*words())
    with monkeypatch.context() as patch:
        patch.setattr(zipfile.ZipFile, "writestr", fill_the_disk)
        with pytest.raises(OSError, match=r"No space.*model\.skbmm"):
            skbmm.save(model, path)
    assert skbmm.load(path).n_states == 7
    assert list(path.parent.iterdir()) == [path]
    skbmm.save(model, path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_protected_file_or_a_pipe_is_not_replaced(path):
    skbmm.save(GMMHMMClassifier(7), path)
    path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"model\.skbmm"):
        skbmm.save(GMMHMMClassifier(3), path)
    assert skbmm.load(path).n_states == 7
    os.mkfifo(pipe := path.with_name("pipe"))
    with pytest.raises(OSError, match="regular file"):
        skbmm.save(GMMHMMClassifier(), pipe)
    assert pipe.is_fifo()
    assert len(list(path.parent.iterdir())) == 2


def test_a_series_parameter_is_saved_by_label(path):
    X, y = words()
    model = GMMHMMClassifier(class_prior=pd.Series({2: 7, 0: 1, 1: 2})).fit(X, y)
    assert round_trip(model, path).class_prior == {0: 1, 1: 2, 2: 7}


def entries(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def write(path, contents, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as file:
        for name, data in contents.items():
            file.writestr(name, data)


def test_newer_oversized_and_foreign_files_are_refused(path):
    skbmm.save(Deltas(), path)
    text = entries(path)["model.json"]
    for change, message in [
        (text.replace(b'"version":2', b'"version":3'), "format version 3.*Upgrade"),
        (text.replace(b"Deltas", b"os.system"), "damaged"),
        (text.replace(b'"fitted":null', b'"fitted":{"__class__":1}'), "damaged"),
        (b"[" * 10**5, "damaged"),
    ]:
        write(path, {"model.json": change})
        with pytest.raises(ValueError, match=message):
            skbmm.load(path)
    write(path, {"model.json": text + b" " * 10**7}, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        skbmm.load(path)
    joblib.dump(Deltas(), path)
    with pytest.raises(ValueError, match=r"model\.skbmm.*did not write it"):
        skbmm.load(path)
    os.truncate(path, archive.MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="limit is 4 GiB"):
        skbmm.load(path)


def test_truncated_and_mutated_files_are_refused_or_unchanged(path):
    X, y = words(12)
    model = BMMClassifier(2, 1, **LINKED).fit(X, y)
    skbmm.save(model, path)
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for size in random.integers(len(whole), size=50):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="damaged"):
            skbmm.load(path)
    for place in random.integers(len(whole), size=300):
        mutated = bytearray(whole)
        mutated[place] ^= int(random.integers(1, 256))
        path.write_bytes(mutated)
        try:
            loaded = skbmm.load(path)
        except ValueError:
            continue
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def assert_refused_or_usable(path, X):
    try:
        model = skbmm.load(path)
    except ValueError:
        return "refused"
    probabilities = model.predict_proba(X)
    assert probabilities.shape == (len(X), len(model.classes_))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert len(model.align(X)) == len(model.score_samples(X)) == len(X)
    return "usable"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "template", [BMMClassifier(2, 2, **LINKED), DiscreteHMMClassifier(2)], ids=str
)
def test_an_edited_file_that_loads_also_predicts(template, path):
    X, y = data_for(template, 12)
    skbmm.save(clone(template).fit(X, y), path)
    contents, random, outcomes = entries(path), np.random.default_rng(0), set()
    for name in [name for name in contents if contents[name]] * 6 + [
        "model.json"
    ] * 200:
        data = bytearray(contents[name])
        data[random.integers(len(data))] = random.choice(list(b"019-\x00\x7f\xff"))
        write(path, contents | {name: bytes(data)})
        outcomes.add(assert_refused_or_usable(path, X))
    assert outcomes == {"refused", "usable"}


@pytest.mark.parametrize("name", PIPELINES)
def test_a_file_with_any_field_renamed_is_refused(name, path):
    skbmm.save(clone(PIPELINES[name]).fit(*data_of(name)), path)
    contents = entries(path)
    text = contents["model.json"]
    for key in set(re.findall(rb'"\w+":', text)) - {b'"written_by":'}:
        write(path, contents | {"model.json": text.replace(key, b'"renamed":', 1)})
        with pytest.raises(ValueError, match="damaged"):
            skbmm.load(path)
