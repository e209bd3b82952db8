description: Eight shuffled labels on 600 stays, where every AUROC should be near 0.5
data: a visit table with los_days, as CSV
convert: [examples/shuffle_labels.py]
params:
  data.source: table
  data.max_visits: 600
  split.train: 0.5
  split.valid: 0.15
  split.test: 0.35
  tasks: &shuffled
    [shuffled_1, shuffled_2, shuffled_3, shuffled_4, shuffled_5, shuffled_6, shuffled_7, shuffled_8]
  cohorts.outcomes: *shuffled
  seeds: [0]
  llm.samples: 2
  llm.max_tokens: 8
