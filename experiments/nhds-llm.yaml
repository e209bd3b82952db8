description: 4,100 NHDS 2010 adults with a procedure, length of stay, one short analysis each
data: the 2010 public-use file of the National Hospital Discharge Survey, from the CDC
convert: [examples/nhds.py, --adults-with-procedure, --take, "4100"]
params:
  data.source: table
  split.train: 0.5
  split.valid: 0.11
  split.test: 0.39
  tasks: [los]
  cohorts.outcomes: [los]
  prompts: [one_sentence]
  llm.samples: 1
  llm.max_tokens: 128
