description: All rows and columns of UCI Diabetes 130, 30-day readmission, no generation
data: diabetic_data.csv, which `intellicare fetch diabetes` writes
convert: [examples/diabetes.py, --all-columns]
params:
  data.source: table
  # Encounters that end in death or hospice are included, and their disposition nearly determines the
  # label. The experiment diabetes-survivors excludes them.
  data.min_age: 0
  data.features:
    [race, weight, "admission_type_id:categorical", "discharge_disposition_id:categorical",
     "admission_source_id:categorical", time_in_hospital, payer_code, medical_specialty, num_lab_procedures,
     num_procedures, num_medications, number_outpatient, number_emergency, number_inpatient,
     "diag_1:categorical", "diag_2:categorical", "diag_3:categorical", number_diagnoses, max_glu_serum,
     a1cresult, metformin, repaglinide, nateglinide, chlorpropamide, glimepiride, acetohexamide, glipizide,
     glyburide, tolbutamide, pioglitazone, rosiglitazone, acarbose, miglitol, troglitazone, tolazamide,
     examide, citoglipton, insulin, glyburide_metformin, glipizide_metformin, glimepiride_pioglitazone,
     metformin_rosiglitazone, metformin_pioglitazone, change, diabetesmed]
  split.train: 0.7
  split.valid: 0.1
  split.test: 0.2
  tasks: [readmission]
  cohorts.outcomes: [readmission]
  baselines.models: [cohort, age_sex, logistic, boosting]  # `titles` takes longer than all of these together
  cohorts.neighbours: 15  # many stays have identical codes, and UMAP's run time grows with tied neighbours
  encoders: []
  prompts: []
  llm.samples: 0
  evaluation.subgroups: [race]
  evaluation.comparators: [prior_visits, number_inpatient]
