"""
Find the regimes in a series
============================

A pump's log has no labels. It idles, runs, and at times cavitates: the same flow, but
far more vibration. The model counts these regimes by itself.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skbmm import HiddenMarkovModel
from skbmm.plot import SegmentDisplay

random = np.random.default_rng(0)
regimes = np.tile([0, 1, 2, 1], 5).repeat(random.integers(40, 160, 20))
log = pd.DataFrame(
    {
        "flow": random.normal(np.array([0.0, 4.0, 4.0])[regimes], 1.0),
        "vibration": random.normal(0.0, np.array([0.2, 0.5, 2.0])[regimes]),
    }
)
log.iloc[700:760, 0] = np.nan

model = HiddenMarkovModel().fit(log)
print(pd.DataFrame(model.model_.variances[:, 0] ** 0.5, columns=log.columns).round(2))

figure, (top, bottom) = plt.subplots(
    2, sharex=True, figsize=(9, 4), height_ratios=[3, 1], layout="constrained"
)
SegmentDisplay.from_estimator(model, log, ax=top)
bottom.stackplot(log.index, model.predict_proba(log).T, alpha=0.6)
top.set_xlabel("")
bottom.set(xlabel="frame", ylabel="probability", ylim=(0, 1))
plt.show()
