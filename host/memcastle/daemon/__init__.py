"""The process that keeps a palace fresh and serves it, and how commands start, stop and question that process."""
