"""From any source to a `Picture`. `dispatch` applies the settings, and `reading` needs none."""
