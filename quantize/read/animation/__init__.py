"""Inputs that are read a frame at a time: videos, and lists of stills.

`timeline` says which frames are kept, a reader decodes those, and `gathering` collects them.
"""
