"""What the symbols of a step may mean. The readings are kept open, and tried from the likeliest."""
