"""The panels. They hold no logic that the console would miss."""
