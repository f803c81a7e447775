"""See and steer jobs, and run those that are queued."""
