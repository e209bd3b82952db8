description: PhysioNet 2012, death in hospital at 48 hours, tested on set c, no generation
data: the directory that `intellicare fetch physionet2012` writes
convert: [examples/physionet2012.py]
params:
  data.source: table
  data.events: data/physionet2012-events.parquet
  data.features: [icu_type, height, weight]
  data.prediction_time: 48
  data.min_age: 0
  tasks: [hospital_mortality]
  cohorts.outcomes: [hospital_mortality]
  features.statistics: [count, recency, first, last, minimum, maximum, mean, sum, trend, deviation, change,
    lower_quartile, median, upper_quartile]
  features.max_columns: 1500
  baselines.train_on_validation: true
  encoders: [gru]
  seeds: [0, 1, 2, 3, 4]
  encoder.series_bins: 16
  encoder.embedding: 64
  encoder.dropout: 0.5
  encoder.epochs: 25
  encoder.learning_rate: 0.003
  prompts: []
  llm.samples: 0
  evaluation.comparators: [saps_i, sofa]
  evaluation.subgroups: [icu_type]
