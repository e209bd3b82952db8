"""Parses the quoted value and reference range of a test result."""

import re

from intellicare.records.export.omop.cdm import CdmRow
from intellicare.records.row_types import MentionRow
from intellicare.records.rules import units
from intellicare.terminology import omop_concepts

_SIGN_TRANSLATION = str.maketrans({"≤": "<=", "≥": ">=", "\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"})
_NUMBER = r"([-+]?)(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*[.,]?\d+(?:[eE][-+]?\d{1,2}(?![\d/]))?)"
# Only a unit may follow the number, so 120/80, 1:160 and 2+ are not numeric.
_UNIT = r"\s*((?:[^\W\d]|[%°]|/\D)[^\s]*(?: [^\W\d]\S*)*)?"
_VALUE_PATTERN = re.compile(rf"([<>]=?)?\s*{_NUMBER}(?![eE][-+]?\d){_UNIT}")
_RANGE_PATTERN = re.compile(rf"{_NUMBER}\s*(?:-|to)\s*{_NUMBER}{_UNIT}")


def _parse_number(sign: str, digits: str) -> float:
    return units.parse_amounts(digits)[0][0] * (-1 if sign == "-" else 1)


def _normalize_text(text: str | None) -> str:
    return " ".join((text or "").translate(_SIGN_TRANSLATION).strip(" ()[]").split())


def parse_value(mention: MentionRow) -> CdmRow:
    """Return the value columns common to `measurement` and `observation`, and the operator."""
    match = _VALUE_PATTERN.fullmatch(_normalize_text(mention["value"]))
    unit = mention["unit"] or (match[4] if match else None)
    return {
        "value_as_number": _parse_number(match[2], match[3]) if match else None,
        "operator_concept_id": omop_concepts.OPERATOR_CONCEPT_IDS.get(match[1]) if match else None,
        "value_source_value": mention["value"],
        "unit_concept_id": 0 if unit else None,
        "unit_source_value": unit,
    }


def parse_reference_range(mention: MentionRow) -> CdmRow:
    text = _normalize_text(mention["range"])
    if range_match := _RANGE_PATTERN.fullmatch(text):
        return {
            "range_low": _parse_number(range_match[1], range_match[2]),
            "range_high": _parse_number(range_match[3], range_match[4]),
        }
    if (bound_match := _VALUE_PATTERN.fullmatch(text)) and bound_match[1]:
        return {
            "range_high" if "<" in bound_match[1] else "range_low": _parse_number(
                bound_match[2], bound_match[3]
            )
        }
    return {}
