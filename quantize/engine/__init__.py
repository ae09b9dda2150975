"""K-means on weighted rows of any dimension. It knows nothing of images."""
