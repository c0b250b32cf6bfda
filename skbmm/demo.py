"""Train an HMM and a BMM on real speech: ``python -m skbmm.demo``."""

import time

from . import BMMClassifier, GMMHMMClassifier
from .datasets import load_japanese_vowels


def main() -> None:
    X, y = load_japanese_vowels("train")
    X_test, y_test = load_japanese_vowels("test")
    print(
        f"Japanese Vowels: which of 9 speakers is it? {len(X)} utterances to train on, "
        f"{len(X_test)} to test.\n"
    )
    print(f"{'':18}{'errors':>8}{'fit':>10}{'predict':>10}")
    for model in (GMMHMMClassifier(), BMMClassifier()):
        start = time.perf_counter()
        model.fit(X, y)
        fitted = time.perf_counter()
        error = 1 - model.score(X_test, y_test)
        print(
            f"{type(model).__name__:18}{error:8.2%}{1000 * (fitted - start):7.0f} ms"
            f"{1000 * (time.perf_counter() - fitted):7.1f} ms"
        )


if __name__ == "__main__":
    main()
