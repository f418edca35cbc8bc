"""An index's folder, and the parts in it."""
