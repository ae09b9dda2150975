"""From a map of indices to curves, and from those to SVG: pictures, layers and outline sheets."""
