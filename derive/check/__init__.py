"""The checker. It shares no code with the rules, the algebra or the generator."""
