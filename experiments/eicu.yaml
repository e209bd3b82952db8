description: The eICU demo, death in hospital at 24 hours beside APACHE IVa, no generation
data: the directory that `intellicare fetch eicu-demo` writes
params:
  data.source: eicu
  data.prediction_time: 24
  split.train: 0.55
  split.valid: 0.15
  split.test: 0.3
  tasks: [hospital_mortality]
  cohorts.outcomes: [hospital_mortality]
  cohorts.components: 20
  encoders: [gru]
  encoder.series_bins: 16
  encoder.embedding: 64
  encoder.dropout: 0.5
  encoder.epochs: 25
  encoder.learning_rate: 0.003
  prompts: []
  llm.samples: 0
  evaluation.comparators: [apache_iva]
  evaluation.subgroups: [race, region]
