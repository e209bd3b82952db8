"""Import paths of the readers, by the value of `data.source`."""

SOURCES = {
    "synthetic": "intellicare.ehr.sources.synthetic.generator:read",
    "mimic3": "intellicare.ehr.sources.mimic:read_mimic3",
    "mimic4": "intellicare.ehr.sources.mimic:read_mimic4",
    "table": "intellicare.ehr.sources.table.reader:read_visit_table",
    "omop": "intellicare.ehr.sources.omop.reader:read",
    "meds": "intellicare.ehr.sources.meds.reader:read",
    "eicu": "intellicare.ehr.sources.eicu.reader:read",
    "fhir": "intellicare.ehr.sources.fhir.reader:read",
}

# Each yields record batches of tables.EVENTS. A source that has no timed events needs no entry.
EVENT_SOURCES = {
    "synthetic": "intellicare.ehr.sources.synthetic.measurements:read_events",
    "mimic3": "intellicare.ehr.sources.mimic_events:read_mimic3_events",
    "mimic4": "intellicare.ehr.sources.mimic_events:read_mimic4_events",
    "table": "intellicare.ehr.sources.table.events:read_events",
    "omop": "intellicare.ehr.sources.omop.reader:read_events",
    "meds": "intellicare.ehr.sources.meds.events:read_events",
    "eicu": "intellicare.ehr.sources.eicu.events:read_events",
    "fhir": "intellicare.ehr.sources.fhir.events:read_events",
}

# Optional: a reader that returns both the stays and the events, for a source in which they share work.
COMBINED_SOURCES = {
    "omop": "intellicare.ehr.sources.omop.reader:read_with_events",
    "fhir": "intellicare.ehr.sources.fhir.reader:read_with_events",
}
