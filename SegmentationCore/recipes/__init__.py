"""Recipes supply the training loop with losses, and self-training with repaired labels."""
