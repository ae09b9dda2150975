"""For one palette from whole pictures: their histograms merged, and their backdrops left out."""
