"""
Tune a threshold
================

``tau_c`` is the most information that a link may carry in rival words. With ``memory``,
each fold trains its bootstrap HMM once, however many values are tried.
"""

import tempfile

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV

from skbmm import BMMClassifier
from skbmm.datasets import load_japanese_vowels

values = [0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
with tempfile.TemporaryDirectory() as folder:
    search = GridSearchCV(BMMClassifier(memory=folder), {"tau_c": values}, cv=3)
    search.fit(*load_japanese_vowels("train"))
print(search.best_params_)

plt.semilogx(values, 100 * (1 - search.cv_results_["mean_test_score"]), "o-")
plt.xlabel("tau_c (bits)")
plt.ylabel("error (%)")
plt.show()
