"""The one training loop and the one self-training procedure. Arrays only: no file readers."""
