import faulthandler
import subprocess

import pytest
from launching import PROGRAM


@pytest.fixture(scope="session", autouse=True)
def plugin():
    """It may have to install itself, and would say so in the middle of a test."""
    subprocess.run([PROGRAM, "-e", "devices()"], check=True, capture_output=True)


@pytest.fixture(autouse=True)
def no_hang():
    faulthandler.dump_traceback_later(600, exit=True)
    yield
    faulthandler.cancel_dump_traceback_later()
