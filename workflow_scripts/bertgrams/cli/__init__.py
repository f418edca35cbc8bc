"""The `bertgrams` command."""
