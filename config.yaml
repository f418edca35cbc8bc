# Every setting, at its default. Override some with `--config 'rl={steps: 500}'` or with
# `--configfile FILE`. A misspelt key or an impossible value fails before any job.

corpus: austen  # or a file, folder, glob, hf://datasets/OWNER/NAME/PATTERN, or a list of those
held_out: null  # text for calibration and test; null sets part of the corpus aside
against: null  # other text, for `likeness` to contrast the corpus with; null: see `background`
seed: 0
device: auto  # cpu or cuda; on a cluster, `cuda` is what makes jobs ask for a GPU
precision: auto  # int8 where `encoder.int8` allows it, else bf16 where the hardware has that, else fp32

reading:
  format: auto  # by the file's name; or text, markdown, csv, jsonl or parquet
  encoding: utf-8
  column: null  # of CSV, JSON Lines or Parquet; null looks for `text`, `sentence` and the like
  document_column: null  # keeps documents whole across splits; null looks for `book`, `document`...
  layout: auto  # of plain text: `lines` (a line ends a sentence) or `wrapped` (only a blank one does)
  language: en  # for the sentence splitter; a code such as `de`

sample:
  min_pieces: 4  # the GRU learns short sentences soonest; the paper has 7 to 11
  max_pieces: 20  # null keeps any length
  max_sentences: null  # held-out splits included; null keeps all
  calibration_share: 0.1  # tells pretraining when to stop
  test_share: 0.06
  max_held_out: 30000  # sentences in each held-out split

encoder:
  name: distilbert/distilbert-base-uncased  # on the Hugging Face hub, or a folder
  language: en  # a corpus in another is refused; null, or naming an encoder, allows any
  layer: auto  # two thirds of the way up, which finds misfits best; or `last`, or a number
  int8: false  # true lets `precision: auto` multiply and store in 8 bits, as `bertgrams fit` does

index:
  k: 100  # BERT-grams for each word; fewer make a smaller index
  gamma: auto  # the kernel's bandwidth; `auto` gives the median real token a reward of 1/e

background:  # for an English corpus with no `against`; written once, and then cached
  writer: distilbert/distilgpt2  # a causal model; null contrasts with word frequencies alone
  samples: 24  # of 32 tokens, in each of 24 kinds of text

jobs:
  tokens_per_shard: 1000000  # a few minutes of embedding, or of scoring a pool, for each job
  tokens_per_bucket: 500000  # about 1.5 GB of memory for each clustering job
  threads: 8  # for each job that multiplies large matrices; capped at the cores there are

pool:  # for results/pool/score.parquet and results/pool/select.parquet; see docs/selection.md
  files: null  # named as `corpus` is
  index: null  # a folder; null fits results/index
  encoder: null  # where that index's encoder is now, if it has moved
  top: 10%  # to select: a share of the rows, or their number
  relative_to: null  # the folder that the `source` column starts from; null: the working one

policy:
  hidden: 512
  embedding: 100
  common_pieces: 2048  # in the softmax's first level; the rest are in its second

pretrain:
  steps: null  # null stops at the best held-out loss, which suits any size of corpus
  batch: 128
  learning_rate: 0.002
  dropout: 0.3
  patience: 4  # checks without a gain before stopping; each halves the learning rate

rl:  # the paper's recipe, for the `ours` and `n-gram` rows
  steps: 150
  batch: 64
  learning_rate: 0.00006  # with beta, from the sweep in docs/method.md
  beta: 0.0065  # entropy weight: lower collapses sooner, higher turns to noise
  alpha: 0.75  # the entropy weight at position t is beta * t ** -alpha
  bertgram_weight: 0.25  # in `ours`; BLEU has the rest
  snapshots: 4  # sets of samples kept along the way, for Figures 5 and 6

anchored:  # the recipe that does not collapse; see docs/generation.md
  steps: 200
  batch: 128
  learning_rate: 0.0005
  kl_weight: 1.0  # to the ML policy...
  anchor_temperature: 0.45  # ...at this temperature; lower trades variety for quality
  price_rate: 0.025  # how fast an overused n-gram's price rises; 0 is off; twice this oscillates
  typicality_weight: 0.0  # the calibrated BERT-gram reward; any above 0 triples the time
  guarded_weight: 0.0  # the trainers' fluency and likeness, without their charge on repeats; as slow
  coverage_weight: 0.0  # against overusing BERT-grams
  credit_decay: 0.5  # a token shares those three with its neighbours, fading by this at each
  ml_weight: 0.0  # teacher forcing on the corpus, mixed in
  averaging: 0.95  # of the weights, per step; 0 keeps the last
  temperature: 1.0  # the operating point, which `generate` uses
  runs: 1  # with different seeds, for the frontier; `generate` uses the first

teach:  # for `bertgrams teach`; see docs/teaching.md
  imitation_tokens: 30000  # of teacher forcing first, where there are no prompts; 0 is none
  imitation_rate: 0.0001
  steps: null  # of RL; null is 30, or 15 with prompts, since more make answers stray from them
  batch: 32
  tokens: 24  # that the model writes in each sample
  learning_rate: 0.00003  # for a model of about 100 million weights; lower it for a larger one
  kl_weight: 0.2  # to the model that RL starts from
  price_rate: 0.4  # how fast an overused n-gram's price rises; 0 is off
  temperature: 0.7  # of sampling, in training and in the saved model; lower trades variety for quality
  samples: 200  # to evaluate, before and after

evaluation:
  judge: openai-community/gpt2
  samples: 600

frontier:
  temperatures: [0.6, 0.8, 1.0]
  draws: 3  # of `evaluation.samples` each, for the intervals

equal_diversity:  # for results/equal_diversity.png; the rest of the recipe is `rl`'s
  rho2: [0.3, 0.13]  # each arm stops where its samples first have this share of distinct pairs
  learning_rates: [0.00005, 0.00015, 0.0005]  # each arm is swept over these...
  betas: [0.0065, 0.02]  # ...and these
  steps: 500  # at most
  seeds: 3

neighbours:  # Tables 1 and 2
  queries:
    - {sentence: "he went to a bank to get more money.", word: bank}
    - {sentence: "she swam close to the bank of the river.", word: bank}
  count: 6

perturbation:  # Figure 1
  length: 14
  sentences: 4000  # sentences are reused, with fresh draws, when the corpus has fewer

long_range:  # Figure 2
  corpus: null  # null uses `corpus`
  source: mined  # or `discofuse`, when the corpus is DiscoFuse's TSV or Parquet files
  sentences: 4000  # at most; half are for the fit
  reach: 15  # positions on each side of the connective

granularity:  # Figure 3
  sentence: "the dim light was drowning in a sea of faces."
  ks: [1, 5, 10]
