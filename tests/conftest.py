import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def ucr_dir():
    """The folder of real UCR data. Tests that need it are skipped without `UCR_DIR`."""
    if not os.environ.get("UCR_DIR"):
        pytest.skip("UCR_DIR is not set")
    return Path(os.environ["UCR_DIR"]).resolve()
