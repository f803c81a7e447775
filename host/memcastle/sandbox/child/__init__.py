"""The child process: the only place where wasmtime is imported."""
