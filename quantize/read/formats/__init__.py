"""The frames of each still format, and their metadata."""
