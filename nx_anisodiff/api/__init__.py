"""The calls that predict: each reads its input, runs a method, and writes the answer back."""
