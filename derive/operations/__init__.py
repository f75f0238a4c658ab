"""One record for each operation, with all that is known about it."""
