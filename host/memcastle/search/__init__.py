"""Turn what a user types into ranked hits."""
