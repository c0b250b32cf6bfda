"""Rewrite a version 1 document as version 2. It works on JSON alone.

Version 1 held each estimator's attributes, and the engine's records, by their names
in release 0.1.0. Arrays and plain values are written alike in both versions.
"""

from typing import Any

Json = dict[str, Any]

_NO_STEPS = {"array": None, "dtype": "<f8", "shape": [0], "order": "C"}


def migrate(value: Any) -> Any:
    """Return any value of a version 1 document, as version 2 has it."""
    match value:
        case {"estimator": str(name), "parameters": parameters, "state": dict(state)}:
            parameters = migrate(parameters)
            fitted = _fitted(name, state) if state else None
            # After a selector, a BMM left at "forward" scored by the selector's choice.
            inherited = dict(state.get("_inherited", {"dict": []})["dict"])
            if name == "DiscreteHMMClassifier":
                parameters["order"] = 0
            if inherited and parameters["algorithm"] == "forward":
                parameters["algorithm"] = inherited["algorithm"]
            if inherited and parameters["topology"] == "left-right":
                parameters["topology"] = "auto"  # the default: it suits any selector
            return {"estimator": name, "parameters": parameters, "fitted": fitted}
        case dict():
            return {key: migrate(item) for key, item in value.items()}
        case list():
            return [migrate(item) for item in value]
    return value


def _fitted(name: str, state: Json) -> Json:
    if name in ("SpeechFeatures", "StandardScaler", "PCA"):
        unnamed = {} if name == "SpeechFeatures" else {"feature_names_in": None}
        return unnamed | {key.removesuffix("_"): item for key, item in state.items()}
    names = state.get("feature_names_in_")
    return {
        "input": {
            "n_features": state["n_features_in_"],
            "feature_names": names and {"tuple": names["objects"]},
            "has_sequences": state["_saw_sequences"],
        },
        "model": _model(name, state),
    }


def _model(name: str, state: Json) -> Any:
    match name:
        case "Deltas":
            return None
        case "Framewise":
            return migrate(state["transformer_"])
        case "VectorQuantizer":
            return {"scaler": _scaler(state["_scaler"]), "centres": state["_centres"]}
        case "DependencySelector":
            selection = state["_selection"]["fields"]
            return {
                "bootstrap": _classifier(selection["bootstrap"]["state"]),
                "links": selection["links"]["fields"],
                "tau_c": state["tau_c_"],
                "choices": _choices(selection["bootstrap"]),
                "hmm_parameters": _parameters(selection["bootstrap"]),
                "link_parameters": selection["settings"],
            }
        case "CodewordTyer":
            return {
                "alphabet": state["_alphabet"]["fields"],
                "trees": [tree["fields"] for tree in state["_trees"]],
                "mappings": state["_mappings"],
                "tied": _classifier(state["estimator_"]["state"]),
                "parameters": _parameters(state["estimator_"]),
            }
    return _classifier(state)


def _choices(hmm: Json) -> Json:
    return {
        "topology": hmm["parameters"]["topology"],
        "silence": hmm["state"]["_model"]["fields"]["graphs"]["fields"]["silence"],
        "detail": 1.0,
        "pooling": "all",
        "trust_all": False,
        "autoregressive": False,
    }


def _parameters(estimator: Json) -> Json:
    return {"dict": [list(pair) for pair in estimator["parameters"].items()]}


def _classifier(state: Json) -> Json:
    model = state["_model"]["fields"]
    classifier = {
        "classes": state["classes_"],
        "units": state["_units"],
        "arcs": model["graphs"]["fields"] | {"leaving": None},
        "calibration": state["_calibration"]["fields"]
        | {"biases": None, "wild_rates": None},
        "usual_margins": None,
        "examples": None,
        "history": {
            "likelihood": state["history_"],
            "converged": state["converged_"],
            "discriminative": state.get("discriminative_history_", _NO_STEPS),
            "is_guessing": False,
            "given_up": 0.0,
        },
    }
    if "_alphabet" in state:
        tables = _renamed(model["states"]["fields"], sizes="stream_sizes")
        tables["contexts"] = None
        return classifier | {
            "emissions": tables,
            "alphabet": state["_alphabet"]["fields"],
        }
    links = {"links": state["links_"]} if "links_" in state else {}
    return classifier | {"emissions": _gaussians(model["states"])} | links


def _gaussians(record: Json) -> Json:
    fields = record["fields"]
    fields = fields | {
        "scaler": _scaler(fields["scaler"]),
        "prior": fields["prior"]["fields"],
        "gate": fields["gate"] and _gaussians(fields["gate"]),
        "unlinked": None,
        "sharing": {"spherical": False, "ties": None},
        "least_log_density": {"float": "-inf"},
    }
    return _renamed(
        fields, parents="link_parents", lags="link_lags", gate="context_classes"
    )


def _scaler(record: Json) -> Json:
    return {
        name: record["fields"][name] for name in ("center", "factor", "low", "high")
    }


def _renamed(fields: Json, **new_names: str) -> Json:
    return {new_names.get(name, name): value for name, value in fields.items()}
