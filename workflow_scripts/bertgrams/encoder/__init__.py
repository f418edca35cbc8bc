"""The frozen model that gives each word piece a vector."""
