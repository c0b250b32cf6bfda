"""
What links see
==============

These classes have the same means and variances, and differ only in which feature
follows an earlier frame. An HMM can only guess. A BMM finds each class's own link, and
passes over the one from feature 3 that all classes share.
"""

import matplotlib.pyplot as plt
from sklearn.model_selection import train_test_split

from skbmm import BMMClassifier, GMMHMMClassifier
from skbmm.datasets import make_buried_sequences
from skbmm.plot import LinkDisplay

X, y = make_buried_sequences(600, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
hmm = GMMHMMClassifier().fit(X_train, y_train)
bmm = BMMClassifier().fit(X_train, y_train)
print(f"HMM: {hmm.score(X_test, y_test):.0%}  BMM: {bmm.score(X_test, y_test):.0%}")

_, axes = plt.subplots(1, 3, figsize=(11, 3), layout="constrained")
for label, ax in zip(bmm.classes_, axes, strict=True):
    LinkDisplay.from_estimator(bmm, label, ax=ax)
plt.show()
