"""Solvers, estimators and tables. All of them run code that `derive` generated."""
