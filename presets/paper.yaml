# The settings of "BERT as a Teacher". Give the corpus with `--config corpus=PATH`.
sample:
  min_pieces: 7  # the paper's 9 to 13 counts [CLS] and [SEP]
  max_pieces: 11
  max_sentences: 500000
  calibration_share: 0.02
  test_share: 0.01
encoder:
  layer: last
index:
  k: 100
  gamma: 0.06
pretrain:
  steps: 5000
  dropout: 0
rl:
  steps: 2000
  batch: 128
  learning_rate: 0.00001  # the paper gives none; docs/method.md says how this was chosen
  beta: 0.0065
  bertgram_weight: 0.25
  snapshots: 10
perturbation:
  sentences: 64000
long_range:
  sentences: 2000000
  reach: 20
