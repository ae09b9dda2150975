"""Flat shapes with clean outlines: the mapping behind `smooth`."""
