"""Report on a palace and this machine, and repair what can be derived again."""
