"""Scoring text against an index."""
