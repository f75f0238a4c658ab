"""Proofs by normal form. They use no matrix rule, and nothing of the algebra or the calculus."""

from derive.proof.prover import Proof, prove

__all__ = ["Proof", "prove"]
