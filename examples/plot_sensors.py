"""
Classify sensor traces, and see what decided
============================================

Three kinds of machine cycle, of different lengths and with gaps in their logs. A worn
one rattles late in the cycle, and a jammed one draws more current early on.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skbmm import HMMEnsembleClassifier
from skbmm.plot import EvidenceDisplay

random = np.random.default_rng(0)


def cycle(kind):
    t = np.linspace(0, 1, random.integers(150, 250))
    log = pd.DataFrame(
        {"current": np.sin(np.pi * t), "vibration": 0 * t, "temperature": 40 + t}
    )
    log += 0.1 * random.normal(size=log.shape)
    if kind == "worn":
        log["vibration"] += 0.3 * np.sin(200 * t) * (abs(t - 0.7) < 0.08)
    if kind == "jammed":
        log["current"] += 0.4 * np.exp(-(((t - 0.2) / 0.04) ** 2))
    return log.mask(random.random(log.shape) < 0.03)


y = ["sound", "worn", "jammed"] * 40
X = [cycle(kind) for kind in y]
model = HMMEnsembleClassifier().fit(X[:45], y[:45])
print(f"{model.score(X[45:], y[45:]):.0%} right")
print(pd.DataFrame(model.members_).round(2))

# %%
# Hiding each part of each channel in turn shows where the evidence lies.
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
EvidenceDisplay.from_estimator(model, X[46], ax=left)
EvidenceDisplay.from_estimator(model, X[47], ax=right)
plt.show()
