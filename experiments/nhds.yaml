description: 20,000 NHDS 2010 adults with a procedure, no generation
data: the 2010 public-use file of the National Hospital Discharge Survey, from the CDC
convert: [examples/nhds.py, --adults-with-procedure, --take, "20000"]
params:
  data.source: table
  split.train: 0.385
  split.valid: 0.115
  split.test: 0.5
  tasks: [hospital_mortality, los]
  llm.samples: 0
