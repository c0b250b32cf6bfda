"""What "auto" means: sizes and shrinkage that follow the data."""

import numpy as np

from ..corpus import Corpus
from ..scaler import Scaler
from .regression import Prior

LOWEST_FLOOR = 1e-3
K = dict(strength=20.0, floor=0.1, per=300, maxmix=8, inflate=1.0)


def auto_prior(variances: np.ndarray, counts: np.ndarray, scaler: Scaler) -> Prior:
    pooled = np.average(variances, axis=0, weights=counts)
    return Prior(max(LOWEST_FLOOR, K["floor"] * pooled.mean()), pooled * K["inflate"], K["strength"], 0.0)


def auto_n_mix(counts: np.ndarray, corpus: Corpus, d: int, full: bool) -> np.ndarray:
    return np.clip(counts // K["per"], 1, K["maxmix"]).astype(int)


def auto_n_states(lengths: np.ndarray, examples: np.ndarray, roughness: float) -> np.ndarray:
    return np.clip(np.rint(np.full(len(lengths), lengths.mean()) / 4), 1, 30).astype(int)
