"""Comparing variants of a method over seeds, from a study file."""
