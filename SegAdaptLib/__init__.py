"""What both 3D Slicer modules share. Importing this imports nothing else."""
