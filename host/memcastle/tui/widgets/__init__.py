"""The parts of the screen that the views share."""
