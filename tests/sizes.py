"""Two sizes for a check that is slow by nature."""

import pytest


def quick_and_full(name, quick, full):
    """Give a test the parameter `name`. It is `quick` in the default run, and `full` under `-m live`."""
    return pytest.mark.parametrize(name, [quick, pytest.param(full, marks=pytest.mark.live)])
