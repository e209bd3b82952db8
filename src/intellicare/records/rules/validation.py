"""Detecting rules that are well-formed but cannot match what their author meant."""

import functools
from collections.abc import Iterator
from typing import Any

from intellicare.records import schema
from intellicare.records.rules.patient_context import ValueSelection
from intellicare.records.yaml_files import normalize_keyword, parse_list
from intellicare.terminology import icd
from intellicare.terminology.vocabulary import Vocabulary

# The vocabulary ids that a value's code can have, by the upper-case form that `ValueSelection.codes` holds.
VOCABULARIES = {
    name.upper(): name
    for name in "ICD10CM ICD10 ICD10PCS ICD9CM ICD9Proc SNOMED LOINC RxNorm NDC CVX CPT4 HCPCS".split()  # noqa: SIM905
}
# The kinds of mention that a vocabulary codes. SNOMED codes every kind.
_KINDS_BY_VOCABULARY = {
    **dict.fromkeys(("ICD10CM", "ICD10", "ICD9CM"), ("conditions",)),
    **dict.fromkeys(("RXNORM", "NDC", "CVX"), ("medications",)),
    **dict.fromkeys(("ICD10PCS", "ICD9PROC"), ("procedures",)),
    **dict.fromkeys(("CPT4", "HCPCS"), ("procedures", "labs", "medications")),
    "LOINC": ("labs", "vitals", "procedures"),
}


def _can_select_vocabulary(selection: ValueSelection, name: str) -> bool:
    if not (kinds := _KINDS_BY_VOCABULARY.get(name)):
        return True
    if "drug_eras" in selection.table and "medications" in kinds:
        return True
    return "mentions" in selection.table and not set(kinds).isdisjoint(selection.kind or kinds)


def normalize_selection(key: str, selection: Any) -> Any:
    """Return the YAML mapping of the selection `key` with its keywords in lower case."""
    if not isinstance(selection, dict):
        return selection
    normalized = dict(selection)
    for name, value in selection.items():
        if value == []:
            raise ValueError(f"{key}.{name} is empty; list at least one value, or remove the key")
        if name in ("table", "kind"):
            normalized[name] = normalize_keyword(value)
        elif name in ("names", "words", "codes", "unless"):
            try:
                normalized[name] = parse_list(value)
            except ValueError as error:
                raise ValueError(f"{key}.{name}: {error}") from None
    return normalized


def find_selection_errors(selection: ValueSelection) -> Iterator[str]:
    """Yield the errors that do not depend on the loaded vocabularies. Each starts with its key."""
    if selection.kind and "mentions" not in selection.table:
        yield "kind applies only to the table mentions"
    for key in ("names", "words", "unless"):
        if "" in getattr(selection, key):
            yield f"{key} has an item without letters or digits"
        if getattr(selection, key) and set(selection.table) == {"headers"}:
            yield f"{key} cannot match: the table headers has no names"
    for key in ("names", "words"):
        for phrase in getattr(selection, key):
            if any(f" {excluded} " in f" {phrase} " for excluded in selection.unless):
                yield f"unless excludes every match of {phrase!r} in {key}"
    if selection.codes and not any("code" in schema.VALUES[table].names for table in selection.table):
        yield "codes cannot match: only the tables mentions and drug_eras have codes"
    for code in selection.codes:
        name, _, identifier = code.partition(":")
        if name not in VOCABULARIES:
            yield f"codes: unknown vocabulary {name!r}; use one of {', '.join(VOCABULARIES.values())}"
        elif not (identifier.replace("-", "") if name in ("LOINC", "NDC") else identifier).isalnum():
            yield f"codes: {code!r} is not a single code; list each code, without ranges or wildcards"
        elif not _can_select_vocabulary(selection, name):
            kinds = " or ".join(_KINDS_BY_VOCABULARY[name])
            yield f"codes: {code!r} cannot match this table and kind: {VOCABULARIES[name]} codes only {kinds}"


@functools.cache
def _get_icd10cm_prefixes() -> frozenset[str]:
    return frozenset(
        code[:length] for code in icd.load_titles("ICD10CM") for length in range(1, len(code) + 1)
    )


def find_code_errors(selection: ValueSelection, vocabulary: Vocabulary) -> Iterator[str]:
    """Yield an error for each code that no value can have with the loaded `vocabulary`."""
    for code in selection.codes:
        prefix, _, identifier = code.partition(":")
        name = VOCABULARIES[prefix]
        if not vocabulary.has_vocabulary(name):
            if name == "ICD10":
                yield f"codes: the vocabulary ICD10 is not loaded; for ICD-10-CM write ICD10CM:{identifier}"
            elif not (selection.names or selection.words):
                yield f"codes: the vocabulary {name} is not loaded; load it with --vocabulary, or add words"
        elif name == "ICD10CM" and not (
            identifier in _get_icd10cm_prefixes() or vocabulary.get(name, identifier)
        ):
            yield f"codes: no ICD10CM code starts with {identifier}"
