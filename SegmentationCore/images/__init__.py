"""Finding, reading, pairing and writing scans and labels: the only user of image file formats."""
