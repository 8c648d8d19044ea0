"""From a volume on the working grid to probabilities and their quality. Arrays only."""
