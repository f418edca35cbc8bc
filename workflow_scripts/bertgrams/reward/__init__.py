"""The encoder, BERT-grams, BLEU counts, calibration and the scorer."""
