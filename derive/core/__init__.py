"""Expressions: arrays with any number of axes, their entries, sums over ranges, and relations."""
