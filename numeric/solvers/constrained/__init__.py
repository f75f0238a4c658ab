"""Minima under constraints: sequential quadratic programming, judged by the KKT conditions."""
