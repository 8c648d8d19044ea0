"""Between the nodes of the scene and the images of the core."""
