"""Carry text, comments and private chunks from an original to the file that replaces it."""
