"""Small files: the fewest bytes for a score, or the best score for a size."""
