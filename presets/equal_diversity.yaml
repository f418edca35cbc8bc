# The trial of docs/results.md, on a fifth of the paper's text. Give it after presets/paper.yaml.
sample:
  max_sentences: 108000
  calibration_share: 0.03
  test_share: 0.03
encoder:
  int8: true  # most of the trial's time is the encoder's
pretrain:
  steps: 2500
  dropout: 0.3
rl:
  batch: 64
equal_diversity:
  learning_rates: [0.00015, 0.0005, 0.0015]
