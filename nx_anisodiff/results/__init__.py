"""What the calls return, in the terms of the user's own nodes and classes."""
