# The default data is synthetic: set data.source and data.path. See docs/prediction/parameters.md.
data:
  source: synthetic
  path: null
  code_maps: null
  rules: corrected
  min_age: 18
  max_visits: null
  end_date: null  # in quotes, as "2019-12-31": DVC cannot read a bare date
  min_codes: null
  max_codes: null
  visit_ids: null
  synthetic_stays: 1200
  columns: {}
  split_on_comma: null
  date_order: null
  encoding: utf-8
  sheet: null
  features: []
  events: null
  prediction_time: discharge  # or a number of hours after admission
  measurements: true
  history_days: null
  labels: {}
  filter: null

split:
  train: 0.8
  valid: 0.1
  test: 0.1
  seed: 0
  by: patient
  column: null
  folds: null
  fold: null
  max_train_stays: null

# For example: {readmission_90: {outcome: readmission, horizon_days: 90}}
task_definitions: {}

tasks: [mortality, readmission, los]
encoders: [stagenet, concare]
seeds: [0, 1]
prompts: [full]

features:
  window_hours: [6, 24, 168, 720, 8760]
  statistics: [count, recency, first, last, minimum, maximum, mean, sum, trend]
  min_stays: 10
  max_columns: 1000

cohorts:
  outcomes: [los, hospital_mortality, readmission, mortality]
  neighbours: 100
  dimensions: 8
  components: 200
  threshold: 0.05
  seed: 0

baselines:
  models: [cohort, age_sex, logistic, boosting, titles]
  train_on_validation: false
  penalties: [1000, 400, 160, 64, 25, 10, 4, 1.6, 0.64, 0.25, 0.1, 0.04]
  learning_rate: 0.06
  max_rounds: 1500
  search:
    num_leaves: [12, 4, 32]
    min_data_in_leaf: [20, 5]
    feature_fraction: [null]
    lambda_l2: [20]
    extra_trees: [true, false]

# For example: {text: {fine_tune: true}, llm_score: {}}
text_models: {}

llm:
  backend: auto
  model: HuggingFaceTB/SmolLM2-135M-Instruct
  revision: null
  dtype: auto
  context: null
  samples: 4
  max_tokens: 64
  temperature: 1.0
  top_p: 0.95
  seed: 0

embed:
  model: sentence-transformers/all-MiniLM-L6-v2
  revision: null
  dtype: auto
  instruction: null

graph:
  triples: null
  triples_per_code: 5
  merge_distance: 0.15

encoder:
  history: 0
  predictors: true
  series_codes: 64
  series_bins: 8
  ordinal: true
  embedding: 32
  width: 128
  dropout: 0.3
  epochs: 20
  batch_size: 256
  learning_rate: 0.001
  graphcare:
    epochs: 15
    batch_size: 16
    learning_rate: 0.00025

fusion:
  variants: [intellicare, hybrid, no_text, shuffled, prompt]
  analyses: null
  width: 128
  tune: true
  epochs: 20
  batch_size: 256
  learning_rate: 0.0001
  graphcare:
    epochs: 15
    batch_size: 16
    learning_rate: 0.0000125

evaluation:
  replicates: 1000
  seed: 0
  min_count: 11
  subgroups: []
  comparators: []
  thresholds: [0.05, 0.1, 0.2, 0.5]
  comparison:
    variant: hybrid
    against: prompt
    encoder: null
    metric: auroc

check:
  tolerance: 0.01

# Where and how work runs. No stage reruns when these change.
compute:
  device: auto
  store: .store/generations.sqlite
  server_url: http://127.0.0.1:8000/v1
  server_model: null
  allow_remote_server: false
  gpu_memory_share: 0.9
  tensor_parallel: 1
  ray_address: null
