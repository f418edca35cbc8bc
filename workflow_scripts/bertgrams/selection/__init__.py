"""Scoring a pool of any size, and choosing its rows that are most like the corpus."""
