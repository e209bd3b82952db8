"""Lists a source's input files. Has no slow imports, since it runs before every `dvc repro`."""

import re
from pathlib import Path
from typing import NamedTuple

from intellicare.ehr.config import DataConfig
from intellicare.ehr.sources.meds.files import list_files as list_meds_files
from intellicare.errors import InputError
from intellicare.io.parts import find_data_files, list_entries, list_parts, reject_uncompressed_copies
from intellicare.terminology.code_map_files import list_code_map_files


class SourceLayout(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]
    measurements: tuple[str, ...]  # optional tables that are read only with data.measurements
    subdirectories: tuple[str, ...] = ()  # the locations of the tables in the publisher's download


_MIMIC = SourceLayout(
    ("patients", "admissions", "diagnoses_icd", "procedures_icd", "prescriptions"),
    ("d_icd_diagnoses", "d_icd_procedures"),
    ("labevents", "d_labitems", "chartevents", "omr"),
    ("hosp", "icu"),
)
_OMOP = SourceLayout(
    ("person", "visit_occurrence", "condition_occurrence"),
    (
        "procedure_occurrence",
        "drug_exposure",
        "observation",
        "death",
        "concept",
        "2b_concept",
        "concept_ancestor",
    ),
    ("measurement",),
    ("1_omop_data_csv",),
)
_EICU = SourceLayout(
    ("patient",),
    (
        "hospital",
        "apachepatientresult",
        "diagnosis",
        "treatment",
        "medication",
        "infusiondrug",
        "admissiondx",
        "pasthistory",
    ),
    ("lab", "vitalperiodic", "vitalaperiodic", "nursecharting", "apacheapsvar"),
)
LAYOUTS = {"mimic3": _MIMIC, "mimic4": _MIMIC, "omop": _OMOP, "eicu": _EICU}
SUFFIXES = (".csv", ".csv.gz", ".parquet")  # in order of preference
_DATA_EXTENSIONS = "csv|tsv|txt|parquet|pq|gz|bz2|xz|zst|zip|7z|xlsx|avro|orc|sas7bdat"


def _reject_unsupported_files(table: str, entries: dict[str, Path]) -> None:
    """Raise InputError for a file that contains `table` under a name or format that would be skipped."""
    pattern = rf"{table}([._-]?(part[._-]?)?\d[\d_-]*(of[_-]\d+)?)?(\.\w+)*\.({_DATA_EXTENSIONS})"
    for name, path in entries.items():
        if re.fullmatch(pattern, name):
            raise InputError(
                f"data.path: {path} is not read as the {table} table; save the table as one "
                f"{', '.join(SUFFIXES)} file named {table}, or move its parts into a directory named {table}"
            )


def find_table_files(
    directory: Path | None, source: str, *, include_measurements: bool = False
) -> dict[str, Path]:
    """Return the file or directory of parts of each table that exists, in any letter case."""
    if directory is None:
        raise InputError(f"data.source={source} needs data.path")
    layout, entries = LAYOUTS[source], list_entries(directory, "data.path")
    for subdirectory in layout.subdirectories:
        if subdirectory in entries:
            entries |= list_entries(entries[subdirectory], "data.path")
    paths = {}
    for table in (*layout.required, *layout.optional, *(layout.measurements if include_measurements else ())):
        candidates = [entries[table + suffix] for suffix in (*SUFFIXES, "") if table + suffix in entries]
        if candidates:
            paths[table] = candidates[0]
            if not (candidates[0].is_file() or candidates[0].is_dir()):
                raise InputError(f"data.path: {candidates[0]} is neither a file nor a directory")
            continue
        _reject_unsupported_files(table, entries)
        if table in layout.required:
            raise InputError(
                f"data.path: {directory} has no {table} table ({', '.join(SUFFIXES)}, or a directory of "
                f"parts), which data.source={source} needs; specify the directory that contains the tables"
            )
    return paths


def list_fhir_files(path: Path | None) -> list[Path]:
    """Return `[path]` for a file, or a directory's files, recursively; exporters name them freely."""
    if path is None:
        raise InputError("data.source=fhir needs data.path")
    if not path.is_dir():
        return [_require_file(path, "data.path")]
    files = [_require_file(file, "data.path") for file in find_data_files(path)]
    for file in files:
        if file.suffix.lower() in (".zip", ".7z", ".bz2", ".xz", ".zst", ".tar", ".tgz"):
            raise InputError(f"data.path: {file} would not be read; extract it, or move it out of {path}")
    if not files:
        raise InputError(f"data.path: {path} has no NDJSON files")
    reject_uncompressed_copies(files)
    return files


def _require_file(file: Path, parameter: str) -> Path:
    if not file.is_file():
        raise InputError(f"{parameter}: {file} is not a file")
    return file


def _list_table_parts(path: Path, parameter: str) -> list[Path]:
    return [_require_file(part, parameter) for part in list_parts(path)]


def list_input_files(data: DataConfig) -> list[Path]:
    """Return every file that the `preprocess` stage reads with the config `data`."""
    files: list[Path] = []
    if data.source in LAYOUTS:
        paths = find_table_files(data.path, data.source, include_measurements=data.measurements)
        files += [part for path in paths.values() for part in list_parts(path)]
    elif data.source == "fhir":
        files += list_fhir_files(data.path)
    elif data.source == "meds":
        files += list_meds_files(data)
    elif data.path is not None:
        files += _list_table_parts(data.path, "data.path")
    if data.events is not None:
        files += _list_table_parts(data.events, "data.events")
    for task, path in sorted(data.labels.items()):
        files += _list_table_parts(path, f"data.labels.{task}")
    if data.visit_ids is not None:
        files.append(_require_file(data.visit_ids, "data.visit_ids"))
    return files + list_code_map_files(data.code_maps)
