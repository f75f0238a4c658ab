"""From expressions to NumPy: lower to array operations, split into row blocks, emit."""
