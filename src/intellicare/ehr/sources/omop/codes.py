"""Conversion of OMOP's coded rows to ICD codes, NDCs or names, with or without vocabulary tables."""

import re
from typing import NamedTuple

from intellicare.ehr.sources.code_events import TitledCode
from intellicare.terminology import icd
from intellicare.terminology.code_maps import build_name_code, normalize_icd_code, parse_ndc

CODE_TABLES = {
    "condition": "condition_occurrence",
    "procedure": "procedure_occurrence",
    "drug": "drug_exposure",
    "observation": "observation",
}
_SYSTEMS = {
    "ICD9CM": "ICD9CM",
    "ICD10CM": "ICD10CM",
    "ICD10": "ICD10CM",  # the WHO's codes are, with few exceptions, prefixes of the clinical modification's
    "ICD9Proc": "ICD9PROC",
    "ICD10PCS": "ICD10PROC",
}
# OHDSI's concept ids never change, and those of ICD-9-CM are in this range.
_ICD9CM_CONCEPT_IDS = range(44_800_000, 44_900_000)


class OmopConcept(NamedTuple):
    name: str | None
    vocabulary: str | None
    code: str | None


def _infer_diagnosis_system(value: str, source_concept_id: int) -> str | None:
    icd9_match = re.fullmatch(r"(\d{3}|V\d\d)(\.?\d\d?)?|E[089]\d\d(\.?\d)?", value)
    icd10_match = re.fullmatch(r"[A-Z]\d[\dAB](\.?[\dA-Z]{1,4})?", value)
    if not (icd9_match and icd10_match):
        return "ICD9CM" if icd9_match else "ICD10CM" if icd10_match else None
    # Only E and V codes match both. ICD-10's V codes are transport accidents, billed with seven characters.
    if source_concept_id:
        return "ICD9CM" if source_concept_id in _ICD9CM_CONCEPT_IDS else "ICD10CM"
    is_only_icd9 = value in icd.load_titles("ICD9CM") and value not in icd.load_titles("ICD10CM")
    return "ICD9CM" if value[0] == "V" or is_only_icd9 else "ICD10CM"


def _infer_procedure_system(value: str) -> str | None:
    if re.fullmatch(r"\d\d\.?\d\d?", value):
        return "ICD9PROC"
    # Require both digits and letters: seven digits may be a SNOMED code, and seven letters a word.
    alphanumeric_match = re.fullmatch(r"(?=.*\d)(?=.*[A-Z])[\dBCDFGHX][\dA-HJ-NP-Z]{6}", value)
    return (
        "ICD10PROC"
        if alphanumeric_match or (len(value) == 7 and value in icd.load_titles("ICD10PROC"))
        else None
    )


def _infer_code_from_format(kind: str, value: str, source_concept_id: int) -> str | None:
    if kind == "drug":
        digits = value.replace("-", "")
        return parse_ndc(digits) if len(digits) == 11 else None  # shorter numbers are often RxNorm
    system = (
        _infer_diagnosis_system(value, source_concept_id)
        if kind == "condition"
        else _infer_procedure_system(value)
    )
    return f"{system}:{normalize_icd_code(value)}" if system else None


def is_diagnosis(code: TitledCode | None) -> bool:
    return code is not None and code[0].startswith(("ICD9CM:", "ICD10CM:"))


def resolve_code(
    kind: str, standard_id: int, source_id: int, value: str, concepts: dict[int, OmopConcept]
) -> TitledCode | None:
    """Return the code and title of a row, or None if it has neither.

    `kind` is condition, procedure, drug or observation. `standard_id` and `source_id` are 0 if absent.
    """
    empty_concept, value = OmopConcept(None, None, None), value.strip()
    standard, source = concepts.get(standard_id, empty_concept), concepts.get(source_id, empty_concept)
    for concept in (source, standard):
        if concept.vocabulary in _SYSTEMS and concept.code:
            return f"{_SYSTEMS[concept.vocabulary]}:{normalize_icd_code(concept.code)}", concept.name
    name = standard.name or source.name
    if source.vocabulary == "NDC":
        code = parse_ndc(source.code or "")
    else:
        # Infer from the format only if the source vocabulary is unknown: HCPCS codes match ICD-10's.
        code = None if source.vocabulary else _infer_code_from_format(kind, value.upper(), source_id)
    if code:
        return code, name if kind == "drug" else None
    if not name and re.search(r"[^\W\d]{2}", value):
        name = value
    elif not name and (standard_id or value.strip("0")):
        name = f"{kind} concept {standard_id}" if standard_id else f"{kind} code {value}"
    return (build_name_code(name), name) if name else None
