"""The length-informed GRU: training and decoding."""
