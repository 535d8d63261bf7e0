"""What every layer needs, and none of which knows a graph."""
