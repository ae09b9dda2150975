"""Mapping that weighs each pixel's visible error against the bits that it costs in the file."""
