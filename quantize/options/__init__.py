"""Every option and every conflict between options, as tables for any front end to read.

The command builds its help from them, so nothing here imports NumPy or Pillow.
"""

from quantize.options.table import OPTIONS, Options

__all__ = ["OPTIONS", "Options"]
