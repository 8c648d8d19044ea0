"""What a model holds, and its file format."""
