"""Tuning any causal language model towards a corpus. It needs the `trl` extra."""
