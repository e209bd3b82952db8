"""Events that state an outcome, and so are never inputs.

Every discharge disposition matches, not only a death: a missing "discharged home" would reveal the death.
"""

import functools
import re

from intellicare.terminology.death_codes import is_death_code, is_death_text

_OUTCOME_NAME = re.compile(
    r"\b(disposition|dispo|expire flag|(vital|survival) status|hospital mortality|transfer to discharge"
    r"|discharged? (status|location|destination|type|reason|to|home|alive))\b"
    r"|^(hospital|icu|unit) discharge\b"
    r"|^(\d+ ?[a-z]+ |(days|time) to |hospital |icu )?"
    r"(discharged?|mortality|survival|survived|alive|outcome|readmi(ssion|tted|t)|los|length of stay)"
    r"( ?\d+ ?[a-z]*| days| hours| flag)?$"
)
# These words mark an outcome anywhere in a name, unless the name is of a past event or of an estimate.
_OUTCOME_WORD = re.compile(
    r"\b(mortality|readmi(ssion|tted|t)s?|los(?! angeles)|length of stay|dod|death ?(date|time)"
    r"|disch(arge)? ?(date|time|datetime)|(date|time) of discharge)\b"
)
_NON_OUTCOME_QUALIFIER = re.compile(
    r"\b(prior|prev(ious)?|past|history|hx|predicted|expected|risk|score|index)\b"
)
_ICD_CODE = re.compile(r"ICD[\W_]*(9|10)[\W_]*(CM|PROC|PCS)?[\W_]+([\w.]+)$", re.IGNORECASE)


def _split_words(name: str) -> str:
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).lower().strip()
    is_respiratory = re.search(r"\b(volume|tidal|co2|ventilation)\b", words)
    return words.replace("expired", "exhaled") if is_respiratory else words


def _is_outcome_name(name: str) -> bool:
    has_outcome_word = _OUTCOME_WORD.search(name) and not _NON_OUTCOME_QUALIFIER.search(name)
    return bool(has_outcome_word or _OUTCOME_NAME.search(name)) or is_death_text(name)


def _is_coded_death(code: str) -> bool:
    if match := _ICD_CODE.search(code):
        is_procedure = "proc" in code.lower() or "pcs" in code.lower()
        system = f"ICD{match[1]}{'PROC' if is_procedure else 'CM'}"
        return is_death_code(f"{system}:{match[3].replace('.', '').upper()}")
    match = re.fullmatch(r"(?:snomed\w*|cpt4?)\W+(\d+)", code.lower())
    return match is not None and is_death_code(f"NAME:{match[1]}")


@functools.lru_cache(2**18)
def is_outcome_event(code: str, description: str, category: str) -> bool:
    """Return whether an event records a death, survival, a readmission, or how or when the stay ended."""
    names = [_split_words(name) for name in (code, description) if name]
    return (
        any(map(_is_outcome_name, names))
        or _is_coded_death(code)
        or category in ("alive", "survived")
        or is_death_text(category)
    )
