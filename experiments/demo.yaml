description: A few minutes on synthetic data, with short prompts and small networks
params:
  data.synthetic_stays: 1000
  # Each split must have at least evaluation.min_count events, or its metrics are withheld.
  split.train: 0.5
  split.valid: 0.2
  split.test: 0.3
  seeds: [0]
  prompts: [brief]
  llm.samples: 2
  llm.max_tokens: 24
  encoder.series_bins: 4
  encoder.width: 32
  encoder.epochs: 10
  encoder.batch_size: 64
  encoder.learning_rate: 0.003
