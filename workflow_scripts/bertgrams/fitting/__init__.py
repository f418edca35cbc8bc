"""The stages that turn a corpus into an index."""
