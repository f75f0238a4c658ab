"""The rules of differentiation, and the derivations that are made with them."""
