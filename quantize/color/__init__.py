"""Colors: spaces, sampling, fitting, remapping, dithering and despeckling."""
