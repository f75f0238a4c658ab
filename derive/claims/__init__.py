"""Verdicts on claimed formulas: whether each is right and, if not, which repair makes it so."""

from derive.claims.check import check_claim

__all__ = ["check_claim"]
