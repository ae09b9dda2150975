"""From a file, a PIL image or an array to a `Picture`. `reading` is the way in."""
