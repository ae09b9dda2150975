"""From indices and a palette to the bytes of a file. `writing` is the way in."""
