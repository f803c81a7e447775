"""Work that nobody waits for: jobs in a queue, and the miners and triggers that put them there."""
