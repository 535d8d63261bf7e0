"""The named methods, a formula each.

A method takes a `Graph`, `Targets` and its own keyword-only options, and returns a `Solution`. The
options' annotations are checked for it, and their defaults are the documented ones.
"""
