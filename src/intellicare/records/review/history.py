"""The decisions and completely labelled documents that the review log implies, updated entry by entry."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from intellicare.records.review import log
from intellicare.records.review.items import ReviewDecision, Verdict, normalize_reviewer
from intellicare.records.review.log_entries import ActionLogEntry, CaseVerdict, LogEntry


class _Reading(NamedTuple):
    action_id: str | None  # None for a sheet's row
    reviewer: str
    case_verdict: CaseVerdict


def _build_decision(readings: Sequence[_Reading]) -> ReviewDecision:
    verdicts, pair = dict[str, Verdict](), None
    for _, reviewer, case_verdict in readings:
        is_second_reviewer = len(verdicts) == 1 and reviewer not in verdicts
        if is_second_reviewer and case_verdict.is_blind:
            pair = next(iter(verdicts.values())), case_verdict.verdict
        verdicts[reviewer] = case_verdict.verdict
    return ReviewDecision(readings[0].case_verdict.case, verdicts, pair)


class ReviewHistory:
    def __init__(self) -> None:
        self.actions: dict[str, ActionLogEntry] = {}  # those in effect by id, oldest first
        self.verdict_counts = Counter[str]()  # by normalized reviewer
        # patient id -> case id -> readings, ordered by each case's first reading
        self._readings = defaultdict[str, dict[str, list[_Reading]]](dict)
        # patient id -> document digest -> action id -> is_complete
        self._completions = defaultdict[str, dict[str, dict[str, bool]]](dict)

    def apply_entry(self, entry: LogEntry) -> LogEntry:
        """Apply `entry`, and return the entry whose cases it affects: the undone one, or itself."""
        action_id = None
        if isinstance(entry, ActionLogEntry):
            if entry.undoes:
                return self._undo_action(entry.undoes) or entry
            action_id, self.actions[entry.id] = entry.id, entry
            if completion := entry.completion:
                marks = self._completions[completion.patient_id].setdefault(completion.digest, {})
                marks[entry.id] = completion.is_complete
        reviewer = normalize_reviewer(entry.reviewer)
        self.verdict_counts[reviewer] += len(entry.verdicts)
        for case_verdict in entry.verdicts:
            readings = self._readings[case_verdict.case.row["patient_id"]]
            readings.setdefault(case_verdict.case.id, []).append(_Reading(action_id, reviewer, case_verdict))
        return entry

    def _undo_action(self, action_id: str) -> ActionLogEntry | None:
        if (action := self.actions.pop(action_id, None)) is None:
            return None
        self.verdict_counts[normalize_reviewer(action.reviewer)] -= len(action.verdicts)
        if completion := action.completion:
            del self._completions[completion.patient_id][completion.digest][action_id]
        for case in (case_verdict.case for case_verdict in action.verdicts):
            readings = self._readings[case.row["patient_id"]]
            if retained := [other for other in readings.get(case.id, ()) if other.action_id != action_id]:
                readings[case.id] = retained
            else:
                readings.pop(case.id, None)
        return action

    def list_patient_ids(self) -> list[str]:
        return list(self._readings)

    def get_decision(self, patient_id: str, case_id: str) -> ReviewDecision | None:
        readings = self._readings[patient_id].get(case_id)
        return _build_decision(readings) if readings else None

    def list_decisions(self, patient_id: str, excluded_table: str | None = None) -> list[ReviewDecision]:
        """Return the decisions of `patient_id`, oldest first."""
        return [
            _build_decision(readings)
            for readings in self._readings[patient_id].values()
            if readings[0].case_verdict.case.table != excluded_table
        ]

    def get_labelled_digests(self, patient_id: str) -> set[str]:
        """Return the text digests of the patient's completely labelled documents."""
        return {
            digest
            for digest, marks in self._completions[patient_id].items()
            if next(reversed(marks.values()), False)
        }

    def find_last_action(self, reviewer: str) -> ActionLogEntry | None:
        name = normalize_reviewer(reviewer)
        actions = reversed(self.actions.values())
        return next((action for action in actions if normalize_reviewer(action.reviewer) == name), None)


def load_history(records_directory: Path, cursor: log.LogCursor | None = None) -> ReviewHistory:
    history = ReviewHistory()
    for entry in log.read_verdicts(records_directory, cursor):
        history.apply_entry(entry)
    return history
