"""Operators, solvers and compiled kernels. They know matrices, not graphs or labels."""
