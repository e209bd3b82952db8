description: PhysioNet 2012 on sets a and b alone, for development without set c
data: the directory that `intellicare fetch physionet2012` writes
convert: [examples/physionet2012.py, --development]
extends: physionet2012
params:
  data.events: data/physionet2012-dev-events.parquet
  split.train: 0.65
  split.valid: 0.15
  split.test: 0.2
