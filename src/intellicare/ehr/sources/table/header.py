"""Map the headers of an input table to canonical column names."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from intellicare.ehr.sources.table.sheet import Column, Sheet
from intellicare.errors import InputError
from intellicare.tables import CODE_KINDS

IGNORE = "ignore"  # as a value in data.columns
LABEL_COLUMNS = ("mortality", "readmission", "hospital_mortality")

# Canonical name -> common aliases. An alias is never mapped automatically: it raises InputError if the
# canonical column is absent. The module unused_columns detects a patient id under any other header.
COLUMN_ALIASES = {
    "patient_id": "patient patient_nbr patient_no patient_number patient_key pat_id pt_id pid subject "
    "subject_id patient_identifier patient_code person person_id member_id mrn medical_record_number",
    "visit_id": "hadm_id encounter_id admission_id stay_id visit_occurrence_id",
    "age": "age_years age_at_admission anchor_age",
    "sex": "gender",
    "conditions": "diagnoses diagnosis diagnosis_codes dx dx_codes",
    "procedures": "procedure_codes procs",
    "medications": "drugs meds prescriptions ndc ndcs",
    "icd_version": "",
    "admitted": "admittime admit_date admission_date",
    "discharged": "dischtime discharge_date",
    "died": "deathtime death_date date_of_death dod death dead deceased expired hospital_expire_flag "
    "in_hospital_death in_hospital_mortality",
    "los_days": "los length_of_stay",
    **dict.fromkeys(LABEL_COLUMNS, ""),
}
_SCORING_COLUMNS = ("patient_id", "age", "sex", *CODE_KINDS)


def to_snake_case(header: Any) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", str(header)).lower()))


def normalize_header(header: Any) -> str:
    return to_snake_case(header).replace("_", "")


_CANONICAL_NAMES = {normalize_header(name): name for name in COLUMN_ALIASES}


class HeaderMapper:
    """Maps headers to column names, ignoring case, whitespace and punctuation."""

    def __init__(self, renames: Mapping[str, str]) -> None:
        self.renames = renames
        self._targets = {
            normalize_header(input_header): _CANONICAL_NAMES.get(
                normalize_header(target_name), to_snake_case(target_name)
            )
            for input_header, target_name in renames.items()
        }

    def map_header(self, header: Any) -> str:
        key = normalize_header(header)
        return self._targets.get(key) or _CANONICAL_NAMES.get(key) or to_snake_case(header)

    def is_renamed(self, header: str) -> bool:
        return normalize_header(header) in self._targets

    def score_header_row(self, cells: Iterable[Any]) -> int:
        """Return the number of canonical columns in `cells`, capped at the 3 that every table has.

        The cap makes the first complete header row score highest, so that the data rows above a second header
        row are never skipped as a title.
        """
        return min(
            3,
            len(
                COLUMN_ALIASES.keys()
                & {self.map_header(cell[:200]) for cell in cells if isinstance(cell, str)}
            ),
        )

    def match_columns(self, sheet: Sheet) -> tuple[dict[str, list[Column]], list[Column]]:
        """Return the canonical or renamed columns by name, and the unmapped columns.

        Only a code kind may have several columns.
        """
        columns_by_name: dict[str, list[Column]] = {}
        unmapped_columns = []
        for column in sheet.columns:
            name = self.map_header(column.header)
            if name in COLUMN_ALIASES or (self.is_renamed(column.header) and name not in (IGNORE, "split")):
                for previous_column in columns_by_name.setdefault(name, []):
                    if name not in CODE_KINDS or normalize_header(previous_column.header) == normalize_header(
                        column.header
                    ):
                        raise build_duplicate_column_error(sheet, previous_column, column, name)
                columns_by_name[name].append(column)
            elif name != IGNORE:
                unmapped_columns.append(column)
        return columns_by_name, unmapped_columns

    def check_missing_columns(
        self,
        sheet: Sheet,
        columns_by_name: Mapping[str, list[Column]],
        unmapped_columns: list[Column],
        unused_columns: list[Column],
        *,
        requires_codes: bool,
    ) -> None:
        """Raise InputError if a required column is missing, or an unmapped header resembles an absent one."""
        for name in (name for name in COLUMN_ALIASES if name not in columns_by_name):
            # A death flag parses as a custom label; deceased patients would then count as not readmitted.
            is_needed_for_labels = (
                name == "died"
                and "admitted" in columns_by_name
                and "hospital_mortality" not in columns_by_name
            )
            for column in unmapped_columns if is_needed_for_labels else unused_columns:
                if _is_similar_header(column.header, name):
                    raise InputError(
                        f"{sheet.name}: there is no column {name}, but there is {column.header!r}; "
                        f"to use it, add `{column.header}: {name}` to data.columns, "
                        f"or else `{column.header}: {IGNORE}`"
                    )
        for input_header in self.renames:
            if (
                self.map_header(input_header) in _SCORING_COLUMNS
                and self.map_header(input_header) not in columns_by_name
            ):
                raise InputError(
                    f"{sheet.name}: there is no column {input_header!r}; correct it in data.columns"
                )
        if requires_codes and not columns_by_name.keys() & set(CODE_KINDS):
            raise InputError(
                f"{sheet.name}: there is no column conditions, procedures or medications; "
                "map one in data.columns, as in `diagnoses: conditions`, or set data.features or data.events"
            )
        for name in ("age", "sex"):
            if name not in columns_by_name:
                raise InputError(
                    f"{sheet.name}: there is no column {name}; map it in data.columns or add an empty one"
                )


def build_duplicate_column_error(
    sheet: Sheet, first_column: Column, second_column: Column, name: str
) -> InputError:
    return InputError(
        f"{sheet.name}: the columns {first_column.header!r} and {second_column.header!r} both map to {name}; "
        "remove or rename one"
    )


def _is_similar_header(header: str, name: str) -> bool:
    key, canonical_key = normalize_header(header), normalize_header(name)
    if key in map(normalize_header, COLUMN_ALIASES[name].split()) or key == f"{canonical_key}s":
        return True
    return (
        abs(len(key) - len(canonical_key)) <= 1
        and difflib.SequenceMatcher(None, key, canonical_key).ratio() >= 0.85
    )
