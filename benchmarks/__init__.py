"""Speed and memory, each beside its baseline in the same run: `python -m benchmarks [NAME...]`."""
