"""Palette files, typed colors and the built-in palettes.

Every module here speaks in lists of `(red, green, blue, alpha)` bytes, with straight alpha.
"""
