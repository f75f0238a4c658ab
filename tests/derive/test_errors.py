"""An error crosses from a worker to its client."""

import pickle

import distributed  # noqa: F401  (It makes every exception's pickle hold the exceptions before it.)
import pytest

from derive import InputError, Objective


@pytest.mark.parametrize("text", ["w +* 2", "sum(w", "w ? 2", "x'*x", "w*w"])
def test_an_input_error_pickles_once_distributed_is_imported(text):
    with pytest.raises(InputError) as caught:
        Objective(text, "w", {"w": (3,)})
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (type(caught.value), str(caught.value))
