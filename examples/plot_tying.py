"""
Tie a codebook that is too large
================================

With 30 examples a class, many of 128 codewords cannot be told apart. Tying merges them.
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from skbmm import CodewordTyer, DiscreteHMMClassifier
from skbmm.datasets import load_japanese_vowels
from skbmm.plot import TyingTreeDisplay
from skbmm.preprocessing import VectorQuantizer

train, test = load_japanese_vowels("train"), load_japanese_vowels("test")
untied = make_pipeline(VectorQuantizer(128), DiscreteHMMClassifier()).fit(*train)
tied = make_pipeline(VectorQuantizer(128), CodewordTyer(), DiscreteHMMClassifier())
tied.fit(*train)
print(f"Untied: {untied.score(*test):.1%}  Tied: {tied.score(*test):.1%}")

TyingTreeDisplay.from_estimator(tied)
plt.show()
