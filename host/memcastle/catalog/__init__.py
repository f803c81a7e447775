"""The sources that this machine has: their state, and what each may be handed."""
