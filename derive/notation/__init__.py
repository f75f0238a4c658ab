"""Text and SymPy in; text, LaTeX and SymPy out."""
