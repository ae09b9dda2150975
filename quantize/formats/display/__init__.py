"""Pictures and palettes as a browser or a notebook shows them."""
