import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("SKBMM_DATA"):
        pytest.skip("SKBMM_DATA does not name a folder of corpora")
    return Path(os.environ["SKBMM_DATA"])


@pytest.fixture(scope="session")
def pretrained():
    """The default encoder's name, once its files are here. CI must have them."""
    hub, name = pytest.importorskip("huggingface_hub"), "openai/whisper-base"
    try:
        for file in ("config.json", "model.safetensors"):
            hub.hf_hub_download(name, file)
    except Exception as error:
        if os.environ.get("SKBMM_NEEDS_ENCODER"):
            raise
        pytest.skip(f"{name} cannot be fetched: {error!s:.100}")
    return name


@pytest.fixture
def random(seed):
    """For tests that are parametrised by a seed."""
    return np.random.default_rng(seed)


@pytest.fixture
def pick(random):
    return lambda *options: options[random.integers(len(options))]
