import sys

import pytest

from tests.support.desk import open_desk


def pytest_runtest_setup(item):
    if sys.platform == "win32" and item.get_closest_marker("posix"):
        pytest.skip("Windows lacks what it is about.")


@pytest.fixture
def stopped_desk(tmp_path):
    """For a test that has something to prepare before `start`."""
    with open_desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def desk(stopped_desk):
    stopped_desk.start()
    return stopped_desk
