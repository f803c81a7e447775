"""A palace in use, as a release stored it in `tests/released/VERSION/mined/`.

It holds transcripts, GitHub threads, vectors, tombstones and a queued job, and its home holds a credential.
`origins` is what it was mined from, `__main__` makes it, and `restoring` puts it back for a test.
"""
