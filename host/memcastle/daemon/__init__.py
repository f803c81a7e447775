"""The process that keeps a palace fresh and serves it, and the commands' hold on that process."""
