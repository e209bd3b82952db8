"""Codes that record the patient's own death, and so would leak a mortality label into the inputs.

Codes that only predict death (cardiac arrest, palliative care, do not resuscitate) do not match.
"""

import re

# Patterns match the start of a code without its dot. R95 to R98, I46.1, O95 to O97 and S18 are WHO ICD-10.
_ICD_PATTERNS = {
    "ICD9CM": re.compile(r"34882|798|768[01]|E978"),
    # In S06, the sixth character 7 or 8 means "with death prior to regaining consciousness".
    "ICD10CM": re.compile(r"G9382|R9[5689]|I461|O9[5-7]|P95|S18|S06..[78]"),
    "ICD9PROC": re.compile(r"898"),
}

OMOP_DEATH_CONCEPT_IDS = frozenset(
    {
        32218,  # UB-04 status 20, expired
        32221,  # UB-04 status 40, expired at home
        32222,  # UB-04 status 41, expired in a medical facility
        32223,  # UB-04 status 42, expired, place unknown
        434489,  # dead
        441413,  # death of unknown cause
        4048809,  # brainstem death
        4216643,  # patient died
        4306655,  # death
        44814686,  # deceased (PCORnet)
    }
)
_SNOMED_CODES = frozenset(
    {
        15355001,  # unattended death
        16983000,  # death in hospital
        26636000,  # sudden death
        29240004,  # autopsy examination
        63238001,  # dead on arrival at hospital
        95281009,  # sudden cardiac death
        183676005,  # died in hospital
        230802007,  # brainstem death
        308646001,  # death certification
        371828006,  # patient deceased during stay
        419099009,  # dead
        419620001,  # death
    }
)
_CPT_AUTOPSY_CODES = range(88000, 88100)

_DEATH_TERM = re.compile(
    r"\b(death|dead|braindead|died|deceased|autopsy|necropsy|post[- ]?mortem|cause of mortality)\b"
    r"|(?<!urine )\bdoa\b(?! (screen|panel|test|urine))"
    r"|\b(unsuccessful|failed) (cardiopulmonary )?(resuscitation|cpr)\b"
    r"|\b(resuscitation|cpr)\W+(was )?(unsuccessful|failed|terminated|ceased)\b"
    r"|\bexpired\b(?! (air|gas|breath|carbon|co2|oxygen|nitric|tidal|minute|volume|drug|medic|prescription))"
)
# Another person's death, a death that did not occur, or dead tissue.
_EXCLUDED_CONTEXT = re.compile(
    r"\b(family(?! (present|notified|informed|at bedside))"
    r"|fh|fhx|history|hx|h/o|relative|mother|father|parent|spouse|partner|husband|wife|sibling"
    r"|brother|sister|son|daughter|friend|pet|loved one|of (a )?child|bereave\w*|grief"
    r"|fo?et(al|us)|intra-?uterine|in utero|twin|affect\w+ (by|\w+ (of|or))"
    r"|(deceased|dead)[- ]donor|transplant\w*\b(?! donor)|recipient"
    r"|risk|fear|anxiety|thoughts?|wish\w*|near|impending|aborted|resuscitated|surviv\w+|prevention"
    r"|dead (space|tissue|bone|skin|bowel|gut|arm|leg)|(cell|tissue|bone) death|death cap)\b"
)
_NEGATED_DEATH = re.compile(r"\b(not?|non)[- ]?(expired?|dead|deceased|die|died|death)\b")
_UNCERTAIN_DEATH = re.compile(r"\b(alive|or|unknown if|expected|anticipated|impending|near death)\b|\?")
_DEATH_DISPOSITION = re.compile(r"\b(exp|expd|morgue|mortuary|coroner|medical examiner|funeral)\b")
_SURVIVAL_DISPOSITION = re.compile(
    r"\b(alive|home|self[- ]?care|routine|hospice|snf|nursing|rehab\w*|transfer\w*|ama|against|eloped"
    r"|(acute|other|another|short[- ]term|psych\w*) (hospital|facility)|long[- ]term care|assisted living)\b"
    r"|^(0[1-7]|43|5[01]|6[1-6]|70)$"  # UB-04 statuses
)
# A bare number, or the name that omop.codes.resolve_code gives a code that has no title.
_NUMERIC_NAME = re.compile(r"(?:(?:condition|procedure) (concept|code) )?(\d{1,18})")


def is_death_text(text: str) -> bool:
    """Return whether a diagnosis or procedure in English states the patient's death."""
    text = " ".join(text.lower().replace("_", " ").split())
    return bool(_DEATH_TERM.search(text)) and not _EXCLUDED_CONTEXT.search(text)


def parse_disposition(text: str) -> bool | None:
    """Return whether the discharge status `text` means death, or None if it is not recognized."""
    text = " ".join(text.lower().replace("_", " ").split())
    text, negation_count = _NEGATED_DEATH.subn("", text)
    if _DEATH_TERM.search(text) or _DEATH_DISPOSITION.search(text):
        return None if negation_count or _UNCERTAIN_DEATH.search(text) else True
    return False if negation_count or _SURVIVAL_DISPOSITION.search(text) else None


def is_death_code(code: str) -> bool:
    """Return whether a condition or procedure, written SYSTEM:CODE, records the patient's death."""
    system, _, value = code.partition(":")
    if system != "NAME":
        return system in _ICD_PATTERNS and bool(_ICD_PATTERNS[system].match(value))
    if match := _NUMERIC_NAME.fullmatch(value):
        number = int(match[2])
        if match[1] == "concept":
            return number in OMOP_DEATH_CONCEPT_IDS
        return number in _SNOMED_CODES or number in _CPT_AUTOPSY_CODES
    return is_death_text(value)
