"""Quality and diversity of generated text."""
