description: 12,000 encounters of UCI Diabetes 130, readmission, no generation
data: diabetic_data.csv, from data set 296 of the UCI Machine Learning Repository
convert: [examples/diabetes.py]
params:
  data.source: table
  data.max_visits: 12000
  split.train: 0.5
  split.valid: 0.1
  split.test: 0.4
  tasks: [readmission]
  llm.samples: 0
