# The comparison of docs/generation.md. Give the corpus with `--config corpus=PATH`.
sample:
  min_pieces: 7
  max_pieces: 11
  max_sentences: 112000
  calibration_share: 0.05
  test_share: 0.05
anchored:
  runs: 3
frontier:
  temperatures: [0.75, 0.85, 1.0]
  draws: 5
