"""The pipeline: acquire, normalize, redact, chunk, file."""
