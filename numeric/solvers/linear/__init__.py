"""What a sum over the rows of a function of Xw gains: good coordinates, all the digits, and diagnoses."""
