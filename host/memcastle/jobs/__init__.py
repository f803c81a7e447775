"""Run a job of any kind: the queue, the worker, and the lease that an attempt holds."""
