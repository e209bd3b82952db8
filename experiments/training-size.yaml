description: Length of stay on NHDS 2010 at five training sizes, with the `text` model and no generation
data: the 2010 public-use file of the National Hospital Discharge Survey, from the CDC
convert: [examples/nhds.py, --adults-with-procedure, --take, "10000"]
training_sizes: [250, 500, 1000, 2100]  # before the run on all training stays
params:
  data.source: table
  split.train: 0.45
  split.valid: 0.1
  split.test: 0.45
  tasks: [los]
  cohorts.outcomes: [los]
  encoders: []
  prompts: []
  text_models: {text: {}}
