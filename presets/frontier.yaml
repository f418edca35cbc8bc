# The comparison of docs/generation.md. Give it after presets/paper.yaml.
anchored:
  runs: 3
frontier:
  temperatures: [0.75, 0.85, 1.0]
  draws: 5
