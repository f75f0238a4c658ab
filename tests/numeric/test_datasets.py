import numpy as np
from sklearn.datasets import load_diabetes, load_iris

from numeric.datasets import diabetes, iris


def test_diabetes_is_scikit_learns_to_the_last_bit():
    ours, theirs = diabetes(), load_diabetes()
    assert np.array_equal(ours.X, theirs.data) and np.array_equal(ours.y, theirs.target)
    assert list(ours.names) == theirs.feature_names


def test_iris_is_scikit_learns_with_species_by_name():
    ours, theirs = iris(), load_iris()
    assert np.array_equal(ours.X, theirs.data) and np.array_equal(ours.y, theirs.target_names[theirs.target])
