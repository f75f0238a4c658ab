import gc

import pytest

from derive import Objective


@pytest.mark.parametrize("own", [(700, 10, 10), (0, 10, 10), (10**6, 3, 4)])
def test_the_callers_limits_for_the_collector_are_left_as_they_were(own):
    usual = gc.get_threshold()
    gc.set_threshold(*own)
    try:
        assert Objective("w'*w", "w").gradient().steps[-1].proved
        assert gc.get_threshold() == own
    finally:
        gc.set_threshold(*usual)
