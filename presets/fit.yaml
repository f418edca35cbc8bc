# What `bertgrams fit` and `Scorer.fit` start from: an index of all of a corpus, with no generator.
sample:
  min_pieces: 1
  max_pieces: null
  calibration_share: 0.001  # the scores are calibrated by leaving out training sentences
  test_share: 0.03
encoder:
  name: distilbert/distilroberta-base  # it sees case, accents and every character
  language: en
  int8: true
index:
  k: 20
