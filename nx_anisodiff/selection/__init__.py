"""Choosing from the known labels: a method, its options, or the next nodes to label."""
