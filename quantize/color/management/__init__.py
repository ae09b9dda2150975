"""From a file's color to sRGB. `tags` chooses between ICC `profiles` and other `encodings`."""
