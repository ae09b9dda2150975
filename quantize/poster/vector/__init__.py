"""From a map of indices to curves, and from those to the text of SVG."""
