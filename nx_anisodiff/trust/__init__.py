"""How far a result can be trusted, judged on held-out labels."""
