"""The default BMM against an earlier commit, on one core and each corpus's first fold.

The two take turns, each in a process of its own, and the best times count.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from .corpora import arabic_digits, speech_commands
from .measure import show, use_one_core

ROOT = Path(__file__).parents[1]
TIMING = """
import pickle, sys, timeit
from skbmm import BMMClassifier
X, y, test = pickle.load(sys.stdin.buffer)
model = BMMClassifier()
print(min(timeit.repeat(lambda: model.fit(X, y), number=1, repeat=2)))
print(min(timeit.repeat(lambda: model.predict(test), number=1, repeat=20)))
"""


def times(folder, data):
    command = [sys.executable, "-c", TIMING]
    environment = os.environ | {"PYTHONPATH": str(folder), "OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(command, input=data, cwd=folder, env=environment)
    return [float(line) for line in output.split()]


def compare(earlier):
    use_one_core()
    show("", "fit, s", "times as fast", "predict, ms", "times as fast")
    for corpus in (arabic_digits, speech_commands):
        X, y, ((train, test), *_), *_ = corpus()
        data = pickle.dumps((list(X[train]), y[train], list(X[test])))
        runs = [[times(folder, data) for folder in (ROOT, earlier)] for _ in range(2)]
        (fit, predict), (old_fit, old_predict) = np.min(runs, axis=0)
        show(corpus.__name__, fit, old_fit / fit, 1e3 * predict, old_predict / predict)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "earlier",
        nargs="?",
        default="390c1d0",
        help="a commit, or a folder that has it built",
    )
    earlier = parser.parse_args().earlier
    with tempfile.TemporaryDirectory() as folder:
        if not Path(earlier).is_dir():
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps"]
            source = f"git+{ROOT.as_uri()}@{earlier}"
            subprocess.run([*pip, "--target", folder, source], check=True)
            earlier = folder
        compare(Path(earlier).resolve())
