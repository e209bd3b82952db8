"""Readers of evaluation-only datasets: vendors' C-CDA files and Synthea notes."""

import csv
import datetime
import io
import json
from collections import defaultdict
from typing import NamedTuple

from intellicare.errors import InputError
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.readers import directory
from intellicare.records.readers.source import CodedEntry, ParseError
from intellicare.records.training.corpora import items


class CcdaSummary(NamedTuple):
    """The medication sections of a C-CDA document."""

    date: datetime.date | None
    text: str  # the full document text, which the entries' offsets index
    narrative: str  # the text of the medication sections only
    entries: list[CodedEntry]  # entries that have an RxNorm code and appear in `narrative`


class SyntheaPatient(NamedTuple):
    notes: list[tuple[datetime.date, str]]  # of the visits at which a drug was first prescribed
    starts: list[tuple[str, datetime.date]]  # each product and its first start


def get_rxnorm_code(entry: CodedEntry) -> str | None:
    return dict(reversed(entry.codes)).get("RxNorm")


def load_ccda_summaries(run: EvaluationRun) -> list[CcdaSummary]:
    documents = []
    for file in items.list_visible_files(run.settings.corpora.path / "ccda", "*.xml"):
        # HL7 also publishes examples of single sections, which are not documents.
        if not run.is_in_split(file.name) or b"<ClinicalDocument" not in file.read_bytes():
            continue
        try:
            source = directory.read_document(file, run.settings.documents)
            if source.narrative_end is None:
                continue
            text = next(source.pages).text
        except ParseError as error:
            raise InputError(f"{file}: {error}") from None
        section_spans = [
            (start, min(end, source.narrative_end))
            for start, end, _, section in source.sections
            if section == "medications" and start < source.narrative_end
        ]
        entries = [
            entry
            for entry in source.entries
            if entry.kind == "medications" and get_rxnorm_code(entry) and not entry.negated
            if any(start <= entry.start and entry.end <= end for start, end in section_spans)
        ]
        if entries:
            narrative = "\n\n".join(text[start:end].strip() for start, end in section_spans)
            documents.append(CcdaSummary(source.header.get("date"), text, narrative, entries))
    return documents


def load_synthea_patients(run: EvaluationRun) -> list[SyntheaPatient]:
    root = run.settings.corpora.path / "synthea"
    if not root.is_dir():
        return []
    first_prescriptions: dict[str, dict[str, tuple[str, datetime.date]]] = defaultdict(dict)
    try:
        notes = {
            row["encounter"]: (datetime.datetime.fromisoformat(row["date"]), row["text"])
            for row in (json.loads(line) for _, line in items.read_lines(root / "notes.jsonl"))
        }
        rows = csv.DictReader(io.StringIO(items.read_text(root / "medications.csv"), newline=""))
        for row in sorted(rows, key=lambda row: row["START"]):
            if run.is_in_split(row["PATIENT"]) and (visit := row["ENCOUNTER"]) in notes:
                # The table is in UTC, and a note is dated in local time.
                start = datetime.datetime.fromisoformat(row["START"]).astimezone(notes[visit][0].tzinfo)
                first_prescriptions[row["PATIENT"]].setdefault(row["DESCRIPTION"], (visit, start.date()))
    except FileNotFoundError, KeyError, TypeError, ValueError:
        raise InputError(
            f"{root} must contain Synthea's medications.csv, and notes.jsonl with an encounter, "
            "date and text on each line; correct them or remove the directory"
        ) from None
    return [
        SyntheaPatient(
            sorted({(notes[visit][0].date(), notes[visit][1]) for visit, _ in prescriptions.values()}),
            [(name, start) for name, (_, start) in prescriptions.items()],
        )
        for prescriptions in first_prescriptions.values()
    ]
