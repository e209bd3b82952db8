description: The regression gate's run, on 6,000 synthetic stays with no generation
params:
  data.synthetic_stays: 6000
  split.train: 0.5
  split.valid: 0.1
  split.test: 0.4
  tasks: [mortality, readmission, los]
  encoders: [stagenet, concare]
  seeds: [0]
  llm.samples: 0
  # The cohort lines are quick to embed even in float32, which keeps the metrics consistent across CPUs.
  prompts: [cohort_only]
  fusion.variants: [no_text, cohort_only]
  embed.dtype: float32
  # At the default width of 128, ConCare takes two thirds of the run's CPU time.
  encoder.width: 32
  encoder.series_bins: 4
  # Half of the default epochs, at a higher learning rate so that the encoders still converge.
  encoder.epochs: 10
  encoder.learning_rate: 0.003
  fusion.epochs: 20
  # Boosting ten classes on every feature, with the default search, takes longer than the rest of the run.
  features.max_columns: 100
  baselines.search.num_leaves: [12, 4]
  baselines.search.min_data_in_leaf: [20]
  baselines.search.extra_trees: [true]
  # The gate compares point estimates, not intervals.
  evaluation.replicates: 100
