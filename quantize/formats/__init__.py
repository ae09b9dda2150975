"""Images and palettes in files: the only place that knows Pillow's quirks."""
