"""Writes the timeline pages of a records directory."""

import base64
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

import jinja2
import pyarrow as pa

from intellicare.errors import InputError
from intellicare.io.files import create_private_directory, write_atomically
from intellicare.io.hashing import hash_to_bytes, hash_to_hex
from intellicare.records import output_directory, schema
from intellicare.records.export.timeline.content import build_content, format_demographics
from intellicare.records.manifest import read_manifest

_WINDOWS_DEVICE_NAME = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)  # reserved file names


def make_file_names(patients: Sequence[str]) -> dict[str, str]:
    """Map each patient id to a file name. An unsafe id, or one that differs only by case, gets a hash."""
    lowercase_counts, names = Counter(patient.lower() for patient in patients), {}
    for patient in patients:
        name = re.sub(r"[^A-Za-z0-9_-]+", "_", patient).lstrip("-")[:60] or "patient"
        if name != patient or lowercase_counts[patient.lower()] > 1 or _WINDOWS_DEVICE_NAME.fullmatch(name):
            name += "." + hash_to_hex(patient, 12)
        names[patient] = name + ".html"
    return names


def _slice_by_patient(file: Path, patients: list[str]) -> dict[str, list[pa.Table]]:
    """Read `file` once, and return its row slices for each of `patients`."""
    slices, start = defaultdict(list), 0
    table = output_directory.read_table(file, filters=[("patient_id", "in", patients)]) if patients else None
    if table is not None:
        for patient, run in itertools.groupby(table["patient_id"].to_pylist()):
            length = sum(1 for _ in run)
            slices[patient].append(table.slice(start, length))
            start += length
    return slices


def _load_template() -> jinja2.Template:
    style, script = (
        resources.files(__package__).joinpath(f"page.{extension}").read_text("utf-8")
        for extension in ("css", "js")
    )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters["sha256"] = lambda text: base64.b64encode(hash_to_bytes(text)).decode()
    return environment.get_template("page.html", globals={"style": style, "script": script})


def write_timelines(
    records_directory: Path, patients: Sequence[str] = (), output_path: Path | None = None
) -> list[Path]:
    """Write a page for each of `patients` (default: all), and return the paths.

    `output_path` is a directory, or an .html file for a single patient.
    """
    is_synthetic = read_manifest(records_directory).synthetic
    document_rows = output_directory.load_rows(schema.DOCUMENT_SPEC, records_directory, ["patient_id"])
    names = make_file_names(sorted({row["patient_id"] for row in document_rows}))
    for argument_number, patient in enumerate(patients, 1):
        if patient not in names:
            raise InputError(
                f"--patient number {argument_number} has no document in {records_directory}; "
                "use the patient's directory name"
            )
    selected_patients = list(dict.fromkeys(patients or names))
    output_path = output_path or records_directory / "timelines"
    is_single_file = output_path.suffix.lower() in (".html", ".htm") and not output_path.is_dir()
    if is_single_file and len(selected_patients) != 1:
        raise InputError(
            f"--out names one page, but there are {len(selected_patients)} patients; "
            "pass a directory, or one --patient"
        )

    # File names contain patient ids, so the directory is created with mode 0700.
    page_directory = output_path.parent if is_single_file else output_path
    if not is_single_file or not page_directory.exists():
        create_private_directory(page_directory)
    slices = {
        name: _slice_by_patient(records_directory / f"{name}.parquet", selected_patients)
        for name in ("documents", *schema.VALUES)
    }
    template, paths = _load_template(), []
    for patient in selected_patients:
        rows = {
            name: [row for table_slice in table_slices[patient] for row in table_slice.to_pylist()]
            for name, table_slices in slices.items()
        }
        documents = output_directory.join_headers(rows["documents"], rows["headers"])
        page = template.render(
            patient=patient,
            demographics=format_demographics(documents),
            synthetic=is_synthetic,
            statuses=schema.STATUSES,
            content=build_content(documents, rows),
        )
        paths.append(output_path if is_single_file else output_path / names[patient])
        with write_atomically(paths[-1]) as temporary_path:
            temporary_path.write_text(page, "utf-8")
    return paths
