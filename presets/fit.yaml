# What `bertgrams fit` and `Scorer.fit` start from: an index of all of a corpus, with no generator.
sample:
  min_pieces: 1
  max_pieces: null
  test_share: 0.03
