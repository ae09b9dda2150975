"""Replace each file by a smaller one, and destroy nothing that the new file cannot hold."""
