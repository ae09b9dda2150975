"""Speed and quality beside the rivals, in one run. Start with `python -m benchmarks --help`."""
