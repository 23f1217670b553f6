import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public data sets, which are not part of the repository."""
    if "QPSVM_DATA" not in os.environ:
        pytest.skip("QPSVM_DATA does not name a folder of data sets")
    return Path(os.environ["QPSVM_DATA"])
