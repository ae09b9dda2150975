"""Scale and crop. `geometry` says what goes where, and `resampling` makes the pixels of a frame."""
