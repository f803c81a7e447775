"""The terminal interface, on Textual. `start.run` is the way in."""
