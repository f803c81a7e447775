"""The pipeline: acquire, normalize, redact, chunk, file.

To read it, start at `run`, which waits for its turn and starts the loop in `pages`. That loop takes pages from
the source through `reading`, and hands them to `writer`, whose threads `prepare` and commit them. Meanwhile
`trace` notes what the source learns, so that a run which has nothing to file can be repeated without it.
"""
