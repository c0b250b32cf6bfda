"""
Align an utterance, and stream it
=================================

On the left, where one speaker's model changes state. On the right, the probabilities of
the nine speakers as the frames arrive.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbmm import BMMClassifier
from skbmm.datasets import load_japanese_vowels
from skbmm.plot import AlignmentDisplay

model = BMMClassifier().fit(*load_japanese_vowels("train"))
utterance = load_japanese_vowels("test")[0][0]

_, (left, right) = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
AlignmentDisplay.from_estimator(model, utterance, ax=left)

stream = model.stream()
right.plot(np.exp([stream.update(frame) for frame in utterance]))
right.set(xlabel="frame", ylabel="probability")
right.locator_params(axis="x", integer=True)
right.legend(model.classes_, title="speaker", ncols=3)
plt.show()
