"""The role of each MEDS code. The standard fixes only birth and death; the rest follows its common ETLs."""

import re
from typing import NamedTuple

import meds

from intellicare.tables import CODE_KINDS
from intellicare.terminology.code_maps import build_name_code, normalize_icd_code

ADMISSION_CODE, DISCHARGE_CODE, AGE_CODE = "HOSPITAL_ADMISSION", "HOSPITAL_DISCHARGE", "AGE"
FEATURE_PREFIX = "FEATURE//"
SEX_CODES = {"female": "GENDER//F", "male": "GENDER//M"}

_KIND_PREFIXES = dict(zip(CODE_KINDS, ("DIAGNOSIS", "PROCEDURE", "MEDICATION"), strict=True))
_KINDS = {prefix: kind for kind, prefix in _KIND_PREFIXES.items()}
_DEATH_WORDS = r"(?:MEDS_DEATH|DEATH|DIED|DEAD(?:/EXPIRED)?|EXPIRED|DECEASED)"
_ROLE_PATTERNS = {
    role: re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for role, pattern in {
        "birth": rf"{meds.birth_code}(//.*)?",
        "death": rf"{meds.death_code}(//.*)?",
        "admission": r"(HOSPITAL_)?ADMISSION(//.*)?",
        "fatal_discharge": rf"(HOSPITAL_)?DISCHARGE//(.*//)?{_DEATH_WORDS}(//.*)?",
        "discharge": r"(HOSPITAL_)?DISCHARGE(//UNK(NOWN)?)?",
        "live_discharge": r"(HOSPITAL_)?DISCHARGE//.*",
        "female": r"(GENDER|SEX)/+F(EMALE)?",
        "male": r"(GENDER|SEX)/+M(ALE)?",
        "age": AGE_CODE,
        # These record how a stay ended. A DRG is assigned afterwards, and some DRGs mean "expired".
        "outcome": rf"(.*//)?({_DEATH_WORDS}|(\w+_)?DISCHARGE)(//.*)?|DRG//.*",
        "billing": r"HCPCS//.*",
    }.items()
}


class CodeRole(NamedTuple):
    role: str  # a key of _ROLE_PATTERNS, a code kind, or "measurement"
    target: str | None = None  # for a code kind, the code as SYSTEM:CODE


def classify_code(code: str) -> CodeRole:
    if match := re.fullmatch(r"(DIAGNOSIS|PROCEDURE)//ICD//(9|10)//(.+)", code):
        system = f"ICD{match[2]}{'CM' if match[1] == 'DIAGNOSIS' else 'PROC'}"
        return CodeRole(_KINDS[match[1]], f"{system}:{normalize_icd_code(match[3])}")
    if match := re.fullmatch(r"(?i)ICD(9|10)(CM|PROC|PCS)//?(.+)", code):
        kind, system = ("conditions", "CM") if match[2].upper() == "CM" else ("procedures", "PROC")
        return CodeRole(kind, f"ICD{match[1]}{system}:{normalize_icd_code(match[3])}")
    if match := re.fullmatch(r"(DIAGNOSIS|PROCEDURE|MEDICATION)//CODE//(\w+:.+)", code):
        return CodeRole(_KINDS[match[1]], match[2])
    if match := re.fullmatch(r"MEDICATION//START//(.*\S.*)", code):
        return CodeRole("prescription", build_name_code(match[1]))
    if code.startswith(FEATURE_PREFIX):
        return CodeRole("measurement")
    return CodeRole(
        next((role for role, pattern in _ROLE_PATTERNS.items() if pattern.fullmatch(code)), "measurement")
    )


def format_code(kind: str, code: str) -> str:
    """Return the MEDS code that `classify_code` reads as `code`, which is SYSTEM:CODE."""
    match = re.fullmatch(r"ICD(9|10)(CM|PROC):(.+)", code)
    if match and kind == ("conditions" if match[2] == "CM" else "procedures"):
        return f"{_KIND_PREFIXES[kind]}//ICD//{match[1]}//{match[3]}"
    return f"{_KIND_PREFIXES[kind]}//CODE//{code}"
