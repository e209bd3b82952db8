"""Imports a completed sheet into the verdict log atomically."""

import datetime as dt
from collections import Counter
from pathlib import Path

from intellicare.errors import InputError
from intellicare.io.hashing import hash_file
from intellicare.records import dates
from intellicare.records.review import cells, log, sheet
from intellicare.records.review.cells import CellParseError, normalize_cell
from intellicare.records.review.config import ReviewSettings
from intellicare.records.review.history import ReviewHistory
from intellicare.records.review.items import ReviewCase, Verdict, is_same_verdict, normalize_reviewer
from intellicare.records.review.log_entries import VerdictLogEntry
from intellicare.records.row_types import Row
from intellicare.terminology import vocabulary
from intellicare.terminology.vocabulary import Vocabulary

MAX_REPORTED_ERRORS = 20

VERDICT_SYNONYMS = {
    "accept": cells.TRUE_WORDS
    | {"accept", "accepted", "ok", "okay", "o.k", "right", "good", "agree", "approve", "approved"}
    | {"confirm", "confirmed", "keep", "valid"},
    "reject": cells.FALSE_WORDS
    | {"reject", "rejected", "wrong", "incorrect", "not ok", "delete", "remove", "suppress", "invalid"},
    "fix": {
        "fix",
        "fixed",
        "edit",
        "edited",
        "change",
        "changed",
        "corrected",
        "correction",
        "amend",
        "amended",
    },
    "either": {"correct"},  # an adjective in a row with no edits, and a verb in one with them
    "open": {"", "?", "-", "skip", "unsure", "not sure", "maybe", "later", "n/a"},
}


def _parse_verdict_label(row: Row) -> str | None:
    word = normalize_cell(row.get("verdict", "")).casefold().strip(" .!\ufe0f")
    return next((label for label, synonyms in VERDICT_SYNONYMS.items() if word in synonyms), None)


def _parse_verdict(
    case: ReviewCase | None, row: Row, date_order: str | None, loaded_vocabulary: Vocabulary
) -> Verdict | None:
    label = _parse_verdict_label(row)
    if case is None:
        if label == "open":
            return None  # an empty row, or a comment below the table
        raise CellParseError(
            "its id is missing, or was not exported from this directory; rows cannot be added"
        )
    if label is None:
        raise CellParseError("column verdict: write accept, fix or reject, or leave it empty")
    changes, edited_columns = cells.parse_changes(case, row, date_order, loaded_vocabulary)
    if changes and label not in ("fix", "either"):
        raise CellParseError(
            f"{' and '.join(edited_columns)} changed; write fix as the verdict, or undo the change"
        )
    # An ambiguous date that can equal the original is assumed reformatted, unless the row was edited.
    if (
        (changes or label == "fix")
        and not date_order
        and any(
            cells.parse_changes(case, row, candidate_order, loaded_vocabulary)[0] != changes
            for candidate_order in cells.DATE_ORDERS
        )
    ):
        raise CellParseError(cells.AMBIGUOUS_DATE_MESSAGE)
    if changes:
        return Verdict(kind="correct", changes=changes)
    if label == "fix":
        raise CellParseError("the verdict is fix but nothing changed; replace the incorrect value")
    return None if label == "open" else Verdict(kind="reject" if label == "reject" else "accept")


def _parse_entries(
    records_directory: Path,
    file: Path,
    reviewer: str | None,
    encoding: str | None,
    date_order: str | None,
    loaded_vocabulary: Vocabulary,
) -> tuple[list[VerdictLogEntry], int]:
    """Return the log entries of the sheet `file`, and the number of its cases without a verdict."""
    rows = [
        (location, normalize_cell(row.get("id", "")).lower(), row)
        for location, row in sheet.read_sheet(file, encoding)
    ]
    cases = log.read_exported_cases(records_directory, {case_id for _, case_id, _ in rows})
    date_order = date_order or dates.infer_date_order(
        normalize_cell(row.get(column, "")) for *_, row in rows for column in sheet.DATE_COLUMNS
    )
    # If the sheet names exactly one reviewer, that name is the default for all rows.
    reviewers = {
        normalize_reviewer(name): name
        for *_, row in rows
        if (name := normalize_cell(row.get("reviewer", "")))
    }
    default_reviewer = next(iter(reviewers.values())) if len(reviewers) == 1 else ""
    timestamp, digest = dt.datetime.now(dt.UTC).isoformat("T", "seconds"), hash_file(file)
    entries, errors = dict[tuple[str, str], VerdictLogEntry](), []
    for location, case_id, row in rows:
        try:
            if verdict := _parse_verdict(cases.get(case_id), row, date_order, loaded_vocabulary):
                name = (reviewer or "").strip() or normalize_cell(row.get("reviewer", "")) or default_reviewer
                if not name:
                    raise InputError(
                        f"{location}: it names no reviewer; pass --reviewer. Nothing was imported"
                    )
                note = normalize_cell(row.get("note", ""))
                entry = VerdictLogEntry(
                    case=cases[case_id],
                    time=timestamp,
                    reviewer=name,
                    verdict=verdict,
                    note=note,
                    sheet=digest,
                )
                if not is_same_verdict(
                    entries.setdefault((case_id, normalize_reviewer(name)), entry).verdict, verdict
                ):
                    raise CellParseError("an earlier row has this id and another verdict; remove one")
        except CellParseError as error:
            errors.append(f"{location}{',' if str(error).startswith('column') else ':'} {error}")
    if errors:
        overflow_lines = (
            [f"and {len(errors) - MAX_REPORTED_ERRORS} more"] if len(errors) > MAX_REPORTED_ERRORS else []
        )
        raise InputError("\n".join(["nothing was imported", *errors[:MAX_REPORTED_ERRORS], *overflow_lines]))
    return list(entries.values()), len(cases.keys() - {case_id for case_id, _ in entries})


def import_verdicts(
    records_directory: Path,
    settings: ReviewSettings,
    file: Path,
    reviewer: str | None = None,
    *,
    encoding: str | None = None,
    date_order: str | None = None,
) -> Counter[str]:
    """Append the new verdicts of the sheet `file` to the log.

    Return row counts under the keys accept, correct, reject, known (already logged) and blank.
    """
    loaded_vocabulary = vocabulary.load_vocabulary(settings.documents.vocabularies)
    entries, blank_count = _parse_entries(
        records_directory, file, reviewer, encoding, date_order, loaded_vocabulary
    )
    with log.lock_log(records_directory):
        history, imported_keys = ReviewHistory(), set()
        for logged_entry in log.read_verdicts(records_directory):
            history.apply_entry(logged_entry)
            if isinstance(logged_entry, VerdictLogEntry):
                imported_keys.add(
                    (logged_entry.case.id, normalize_reviewer(logged_entry.reviewer), logged_entry.sheet)
                )

        def is_logged(entry: VerdictLogEntry) -> bool:
            name = normalize_reviewer(entry.reviewer)
            decision = history.get_decision(entry.case.row["patient_id"], entry.case.id)
            # Reimporting an old sheet must not override the reviewer's later verdicts.
            return (entry.case.id, name, entry.sheet) in imported_keys or (
                decision is not None and decision.verdicts.get(name) == entry.verdict
            )

        new_entries = [entry for entry in entries if not is_logged(entry)]
        log.append_entries(records_directory / log.LOG_PATH, new_entries)
    return Counter(entry.verdict.kind for entry in new_entries) + Counter(
        known=len(entries) - len(new_entries), blank=blank_count
    )
