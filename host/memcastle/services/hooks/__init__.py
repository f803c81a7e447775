"""What `memcastle hook` does for a coding agent. An agent waits for it, so each module imports little."""
