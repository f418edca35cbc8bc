"""Finding files, and reading the same records out of each format."""
