"""Lay out a thread, and let the user read it to any length."""
