"""K-means for any data, on the engine: `kmeans()`, `elbow()` and `KMeans`."""
