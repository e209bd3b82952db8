description: As diabetes-full, without the encounters that end in death or hospice
data: diabetic_data.csv, which `intellicare fetch diabetes` writes
convert: [examples/diabetes.py, --all-columns]
extends: diabetes-full
params:
  data.filter: discharge_status = 'other'
