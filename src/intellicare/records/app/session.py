"""One reviewer's view of a records directory, which follows the log as any process appends to it."""

import contextlib
import datetime as dt
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from intellicare.errors import InputError
from intellicare.records import output_directory
from intellicare.records.app.patient_state import PatientState
from intellicare.records.app.work_queue import QueueFilter, WorkQueue
from intellicare.records.manifest import read_manifest
from intellicare.records.review import log
from intellicare.records.review.config import ReviewSettings
from intellicare.records.review.history import load_history
from intellicare.records.review.item_index import ReviewItem
from intellicare.records.review.items import ReviewCase
from intellicare.records.review.log_entries import ActionLogEntry
from intellicare.records.review.patients import PatientFinalizer, iterate_proposals
from intellicare.terminology import vocabulary

STALE_MESSAGE = "this value has changed or gone since it was displayed; press Q to return to the queue"


class ReviewSession:
    """Not thread-safe. `load_settings` returns the current settings of `directory`."""

    def __init__(self, directory: Path, reviewer: str, load_settings: Callable[[], ReviewSettings]) -> None:
        self.directory, self.reviewer, self._load_settings = directory, reviewer, load_settings
        self._load()

    def _read_signature(self) -> Any:
        """Return a value that changes when a rerun or `review apply` changes the proposals or settings."""
        paths = (
            self.directory / name
            for name in (*output_directory.SOURCE_TABLES, *output_directory.ABSTRACTED_TABLES)
        )
        times = [path.stat().st_mtime_ns for path in paths if path.exists()]
        return times, read_manifest(self.directory).model_dump(exclude={"verdict_count"})

    def _load(self) -> None:
        self._signature = None  # until loading has succeeded
        signature, self._cursor = self._read_signature(), log.LogCursor()
        self.settings, self.history = self._load_settings(), load_history(self.directory, self._cursor)
        self.vocabulary = vocabulary.load_vocabulary(self.settings.documents.vocabularies)
        self.finalizer = PatientFinalizer(self.directory, self.settings, self.vocabulary, self.history)
        self.patients = [
            PatientState(index, proposals, self.finalizer, self.reviewer)
            for index, proposals in enumerate(iterate_proposals(self.directory))
        ]
        self.patients_by_id = {state.id: state for state in self.patients}
        for state in self.patients:
            state.changed_keys.clear()
        self._queue = WorkQueue(QueueFilter(), self.patients)
        self._signature = signature

    def refresh(self) -> None:
        """Apply what has been written to the directory since the last call."""
        path = self.directory / log.LOG_PATH
        log_size, signature = path.stat().st_size if path.exists() else 0, self._signature
        if log_size < self._cursor.offset or self._read_signature() != signature:
            self._load()
            return
        self._signature = None  # if an entry is invalid, the next call reloads and fails too
        cases, digests = defaultdict[str, list[ReviewCase]](list), defaultdict[str, set[str]](set)
        for new_entry in log.read_new_verdicts(self.directory, self._cursor):
            entry = self.history.apply_entry(new_entry)
            for case_verdict in entry.verdicts:
                cases[case_verdict.case.row["patient_id"]].append(case_verdict.case)
            if isinstance(entry, ActionLogEntry) and entry.completion:
                digests[entry.completion.patient_id].add(entry.completion.digest)
        for patient_id in (cases.keys() | digests.keys()) & self.patients_by_id.keys():
            state = self.patients_by_id[patient_id]
            state.apply_cases(cases[patient_id])
            for digest in digests[patient_id]:
                state.apply_completion(digest)
            self._queue.update(state, state.changed_keys)
            state.changed_keys.clear()
        self._signature = signature

    @contextlib.contextmanager
    def lock_log(self) -> Iterator[None]:
        """Exclude other writers, so that an action is built from the state that it is appended to."""
        with log.lock_log(self.directory):
            self.refresh()
            yield

    def commit_action(self, **fields: Any) -> None:
        """Write an `ActionLogEntry` with `fields` to disk, then apply it. The caller holds `lock_log`."""
        time = dt.datetime.now(dt.UTC).isoformat("T", "seconds")
        entry = ActionLogEntry(id=uuid.uuid4().hex, time=time, reviewer=self.reviewer, **fields)
        log.append_in_place(self.directory / log.LOG_PATH, entry)
        self.refresh()

    def get_queue(self, queue_filter: QueueFilter) -> WorkQueue:
        if self._queue.filter != queue_filter:
            self._queue = WorkQueue(queue_filter, self.patients)
        return self._queue

    def get_patient(self, patient_id: str) -> PatientState:
        if patient_id not in self.patients_by_id:
            raise InputError("the directory has no such patient")
        return self.patients_by_id[patient_id]

    def get_item(self, key: str) -> tuple[PatientState, ReviewItem]:
        try:
            state = self.patients[int(key.partition(":")[0])]
            return state, state.items[key]
        except ValueError, LookupError:
            raise InputError(STALE_MESSAGE) from None
