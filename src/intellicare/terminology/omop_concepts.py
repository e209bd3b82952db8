"""OMOP concept ids that the reader and the export need without a vocabulary. OHDSI never changes an id."""

EHR, EHR_NOTE, NLP, UTF8 = 32817, 32831, 32858, 32678
PRIMARY_DIAGNOSIS = 32902
# The visit type or destination of an unfinished stay, whose visit_end_date is only its last known day.
STILL_PATIENT = 32220
GENDER_CONCEPT_IDS = {"male": 8507, "female": 8532}
VISIT_CONCEPT_IDS = {"inpatient": 9201, "outpatient": 9202, "emergency": 9203, "remote": 5083}
OPERATOR_CONCEPT_IDS = {"<": 4171756, "<=": 4171754, ">": 4172704, ">=": 4171755}

# Inpatient visit, emergency room and inpatient visit, inpatient hospital, intensive care.
INPATIENT_VISITS = (VISIT_CONCEPT_IDS["inpatient"], 262, 8717, 32037)
# Hospital emergency room, observation room, ambulatory surgical centre, ambulatory clinic. Some sites,
# including MIMIC's, record an admission under its point of entry.
ADMISSION_SOURCE_VISITS = (8870, 581385, 8883, 38004207)
