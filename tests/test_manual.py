"""The README's and the manual's code runs, offline. So do the scripts in examples."""

import doctest
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(
    not (ROOT / "doc").is_dir(), reason="needs the checkout"
)


@pytest.mark.parametrize("page", sorted(ROOT.glob("doc/*.rst")), ids=lambda p: p.stem)
def test_the_manuals_examples(page):
    assert not doctest.testfile(str(page), module_relative=False).failed


def test_the_readmes_code(tmp_path, monkeypatch, capsys):
    soundfile = pytest.importorskip("soundfile")
    folder = tmp_path / "free-spoken-digit-dataset" / "recordings"
    folder.mkdir(parents=True)
    time = np.arange(3000) / 8000
    for digit, speaker, take in np.ndindex(3, 3, 3):
        pitch = 400 + 10 * speaker + take + 1500 * (digit - 1) * (time - 0.2) / 2
        tone = np.sin(2 * np.pi * pitch.cumsum() / 8000) * np.hanning(len(time))
        soundfile.write(folder / f"{digit}_{'abc'[speaker]}_{take}.wav", tone / 2, 8000)
    monkeypatch.chdir(tmp_path)
    for code in re.findall(
        r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S
    ):
        exec(code, {})
    scores = [
        float(number) for number in re.findall(r"[\d.]+", capsys.readouterr().out)
    ]
    assert len(scores) == 4
    assert min(scores) > 0.9


def test_the_demo(capsys):
    runpy.run_module("skbmm.demo", run_name="__main__")
    errors = re.findall(r"Classifier +([\d.]+)%", capsys.readouterr().out)
    assert len(errors) == 2
    assert max(map(float, errors)) < 5


def test_the_cluster_example():
    pytest.importorskip("dask.distributed")
    command = [sys.executable, ROOT / "examples" / "on_a_cluster.py"]
    assert "{'n_links': 2}" in subprocess.check_output(command, text=True)
