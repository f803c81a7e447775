"""The formats that sources are described and shipped in. Nothing here imports the host."""
