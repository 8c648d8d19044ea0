"""From eye trackers' exports to a heatmap for each frame. Needs no torch."""
