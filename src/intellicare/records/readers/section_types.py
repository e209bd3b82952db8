"""The known headings, and the section type that a heading's name implies."""

import re

FAMILY, ALLERGIES = "family or social history", "allergies"

# Comma-separated headings by section type, in the form that `normalize_heading` returns.
HEADINGS = {
    "chief complaint": "chief complaint, chief complaints, chief concern, cc, presenting complaint, "
    "reason for visit, reason for consultation, reason for consult, reason for referral, "
    "reason for admission, reason for call, reason for exam, indication, indications",
    "present illness": "history of present illness, history of the present illness, hpi, present illness, "
    "history of presenting illness, history of presenting complaint, hpc, interval history, subjective, "
    "clinical history, brief history, cc and hpi",
    "medical history": "past medical history, medical history, pmh, pmhx, past history, problem list, "
    "problems, active problems, past medical and surgical history, previous medical history, comorbidities, "
    "past medical hx, history of past illness, past psychiatric history",
    "surgical history": "past surgical history, surgical history, psh, pshx, previous surgeries, "
    "prior surgeries, surgeries, past surgical hx",
    "family or social history": "family history, fh, fhx, family hx, fam hx, family medical history, "
    "social history, sh, shx, social hx, family and social history, social and family history, habits",
    "gynecologic history": "gynecologic history, gynecological history, gyn history, obstetric history, "
    "ob and gyn history, menstrual history, obstetric and gynecologic history",
    "other history": "other history, birth history, developmental history, travel history",
    "medications": "medications, medication, meds, current medications, current meds, medication list, "
    "home medications, home meds, discharge medications, medications on admission, admission medications, "
    "medications on discharge, medications at discharge, active medications, outpatient medications, "
    "current outpatient medications, medication history, drug history, prescriptions",
    "allergies": "allergies, allergy, drug allergies, medication allergies, known allergies, allergy list, "
    "allergies and adverse reactions, allergies and intolerances, adverse reactions, intolerances",
    "immunizations": "immunizations, immunisations, vaccinations, vaccines, immunization history",
    "review of systems": "review of systems, ros, systems review, review of symptoms",
    "exam": "physical exam, physical examination, exam, examination, pe, objective, on examination, "
    "neurological examination, neurologic exam, mental status exam, mental status examination, "
    "discharge exam, admission exam, physical findings",
    "vital signs": "vital signs, vitals, vs, vitals reviewed",
    "labs": "labs, laboratory data, laboratory results, lab results, laboratory, laboratory studies, "
    "laboratory findings, pertinent labs, recent labs, lab data, blood tests",
    "imaging": "imaging, radiology, imaging studies, imaging results, diagnostic imaging",
    "results": "results, pertinent results, findings, diagnostic studies, studies, investigations, "
    "test results, diagnostics, gross description, microscopic description",
    "procedures": "procedures, procedure, procedures performed, procedure performed, operation, "
    "description of procedure, operative procedure, procedure in detail, operations and procedures",
    "hospital course": "hospital course, brief hospital course, course in hospital, inpatient course",
    "emergency course": "ed course, emergency department course, emergency room course, er course",
    "assessment": "assessment, impression, clinical impression, conclusion, medical decision making, mdm",
    "diagnosis": "diagnosis, diagnoses, discharge diagnosis, discharge diagnoses, admission diagnosis, "
    "admitting diagnosis, final diagnosis, principal diagnosis, primary diagnosis, secondary diagnoses, "
    "preoperative diagnosis, postoperative diagnosis, dx, visit diagnoses",
    "plan": "plan, recommendations, treatment plan, plan of care, plan of treatment, instructions, "
    "discharge instructions, patient instructions, follow up, followup, orders",
    "assessment and plan": "assessment and plan, a and p, impression and plan, assessment and plans, "
    "impression and recommendations, assessment and recommendations",
    "disposition": "disposition, discharge disposition, condition at discharge, discharge condition, "
    "condition on discharge",
}
_TYPE_BY_HEADING = {
    heading: section_type for section_type, names in HEADINGS.items() for heading in names.split(", ")
}
_ALLERGY_HEADING = re.compile(
    r"allergic to|adrs?|adverse drug reactions"
    r"|(?:drug )?allerg(?:y|ies)(?: and (?:adrs?|(?:adverse )?(?:drug )?reactions?|sensitivities|alerts))+"
)
# Known headings that also name a table column or a field of one item, as in "warfarin Indication: AF".
_FIELD_LABEL = re.compile(
    r"indications?|instructions|medication|allergy|diagnosis|dx|procedure|operation|findings|results|cc|vs"
    r"|adverse (?:drug )?reactions|adrs?"
)


def normalize_heading(heading: str) -> str:
    heading = re.sub(r"\(.*?\)", "", heading.lower())
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"[&/]", " and ", heading)))


def get_section_type(heading: str) -> str | None:
    """Return the section type of `heading`, or None if it is not a known heading."""
    name = re.sub(r"(?<=family history) of$|(?<=family hx) of$", "", normalize_heading(heading))
    return ALLERGIES if _ALLERGY_HEADING.fullmatch(name) else _TYPE_BY_HEADING.get(name)


def is_medication_heading(heading: str) -> bool:
    drug_match = re.search(
        r"\b(?:medications?|medicines|meds|drugs|rx|prescriptions)\b", normalize_heading(heading)
    )
    return bool(drug_match) and not re.search(
        r"allerg|reaction|intoleran|abuse|illicit|street", normalize_heading(heading)
    )


def is_past_medication_heading(heading: str) -> bool:
    """Return whether a heading lists drugs that are no longer taken."""
    pattern = r"\b(?:discontinued|stop|stopped|past|previous|prior(?! to)|inactive|former|completed|failed)\b"
    has_current_drugs = re.search(
        r"\b(?:current|present|active|new|start\w*|continu\w*|not|medical)\b", normalize_heading(heading)
    )
    return (
        is_medication_heading(heading)
        and bool(re.search(pattern, normalize_heading(heading)))
        and not has_current_drugs
    )


def is_field_label(name: str) -> bool:
    return bool(_FIELD_LABEL.fullmatch(normalize_heading(name)))


def get_scope(heading: str) -> str | None:
    """Return ALLERGIES or FAMILY if `heading` sets the negation or subject of its mentions, else None."""
    section_type = get_section_type(heading)
    return (
        section_type
        if section_type == ALLERGIES or (section_type == FAMILY and is_family_heading(heading))
        else None
    )


def is_family_heading(heading: str) -> bool | None:
    """Return True for a heading of only family history, False for only social history, else None."""
    family_match = re.search(r"\b(?:fam|family|fhx?)\b", normalize_heading(heading))
    social_match = re.search(r"\b(?:social|shx?|habits)\b", normalize_heading(heading))
    return None if bool(family_match) == bool(social_match) else bool(family_match)
