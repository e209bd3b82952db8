description: As eicu, tested on held-out hospitals
data: the directory that `intellicare fetch eicu-demo` writes
extends: eicu
params:
  split.by: column
  split.column: hospital
