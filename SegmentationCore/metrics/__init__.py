"""Scores of predictions against true labels."""
