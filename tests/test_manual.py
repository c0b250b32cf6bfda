"""The README's and the manual's code runs, offline. So do the scripts in examples."""

import doctest
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(
    not (ROOT / "doc").is_dir(), reason="needs the checkout"
)


@pytest.mark.parametrize("page", sorted(ROOT.glob("doc/*.rst")), ids=lambda p: p.stem)
def test_the_manuals_examples(page):
    assert not doctest.testfile(str(page), module_relative=False).failed


def test_the_readmes_code(capsys):
    for code in re.findall(
        r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S
    ):
        exec(code, {})
    scores = [
        float(number) for number in re.findall(r"[\d.]+", capsys.readouterr().out)
    ]
    assert len(scores) == 1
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
