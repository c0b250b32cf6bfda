"""
Recognise the words in a folder of recordings
=============================================

Report how well speakers who were left out of training are understood, and which
words are confused. To try it on the Free Spoken Digit Dataset::

    git clone https://github.com/Jakobovski/free-spoken-digit-dataset
    python examples/recognize_words.py free-spoken-digit-dataset
"""

import argparse
from collections import Counter

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from skbmm import BMMClassifier
from skbmm.audio import SpeechFeatures
from skbmm.datasets import load_recordings

MAX_FOLDS = 6


def choose_folds(words, speakers):
    n_speakers = 0 if speakers is None else len(set(speakers))
    if n_speakers > 1:
        print(f"Each of the {n_speakers} speakers is tested unheard.")
        return GroupKFold(min(n_speakers, MAX_FOLDS)).split(words, words, speakers)
    print(
        "The file names do not tell speakers apart (see --pattern), so the same "
        "voices train and test. Expect less from a new speaker."
    )
    word, count = Counter(words).most_common()[-1]
    if count < 2:
        raise ValueError(f"'{word}' needs two recordings: to train on and to test.")
    return StratifiedKFold(min(count, MAX_FOLDS)).split(words, words)


def evaluate(folder, pattern):
    paths, words, speakers = load_recordings(folder, pattern)
    print(f"{len(paths)} recordings of {len(set(words))} words.")
    model = make_pipeline(SpeechFeatures(), BMMClassifier(n_jobs=-1))
    heard = cross_val_predict(model, paths, words, cv=choose_folds(words, speakers))

    wrong = heard != words
    print(f"Accuracy: {1 - np.mean(wrong):.1%}")
    confusions = Counter(zip(words[wrong], heard[wrong], strict=True))
    for (word, mistake), count in confusions.most_common(10):
        print(f"{count:5} of {np.sum(words == word)} '{word}' heard as '{mistake}'")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Cross-validate a word recogniser.")
    parser.add_argument("folder", help="has a folder per word, or see --pattern")
    parser.add_argument(
        "--pattern",
        help="a regular expression for the file names, such as "
        "'(?P<word>[a-z]+)_(?P<speaker>[a-z]+)'",
    )
    arguments = parser.parse_args()
    try:
        evaluate(arguments.folder, arguments.pattern)
    except (ImportError, OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
