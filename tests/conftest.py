import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("SKBMM_DATA"):
        pytest.skip("SKBMM_DATA does not name a folder of corpora")
    return Path(os.environ["SKBMM_DATA"])
