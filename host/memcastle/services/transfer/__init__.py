"""Export a palace, and import one."""
