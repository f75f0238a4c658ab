"""The one reader of notes and derivation files: from text to statements, with the words around them."""
