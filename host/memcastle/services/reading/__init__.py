"""Read threads: one of them whole, or many as a timeline."""
