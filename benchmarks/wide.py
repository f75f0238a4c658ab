"""The race of `fits` on data with many columns."""

from benchmarks.fits import compare
from benchmarks.timing import features

if __name__ == "__main__":
    compare(features(20_000, 1000))
