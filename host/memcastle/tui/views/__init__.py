"""The views, of which one is on the screen at a time."""
