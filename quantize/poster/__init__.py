"""Posters: flat shapes, their tracing as SVG, layers, and the sheet for painting by numbers."""
