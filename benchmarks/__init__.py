"""Speed and accuracy beside other libraries. `python -m benchmarks` prints all the tables."""
