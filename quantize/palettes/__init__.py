"""Palette files, typed colors and the built-in palettes.

A color here is four bytes, `(red, green, blue, alpha)`, with straight alpha. A reader turns a
file's bytes into entries, each a color with its name, and a writer does the reverse.
"""
