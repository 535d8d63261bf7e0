"""Learning from held-out labels what the edges and the features say. It builds on the methods."""
