"""Turn text into vectors: with a local model, a server or a command."""
