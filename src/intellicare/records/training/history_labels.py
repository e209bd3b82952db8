"""Proposals for synthetic patient histories, and their comparison with the histories' labels."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from intellicare.io.partial_date import PartialDate
from intellicare.records.abstraction import task_config
from intellicare.records.row_types import Row
from intellicare.records.training.corpora.items import normalize_text
from intellicare.records.training.proposals import ExtractionSystem, Proposals, propose_abstractions
from intellicare.records.training.synthetic import histories
from intellicare.records.training.synthetic.histories import SyntheticHistory

ERA_FLAG_COLUMNS = ("start_is_true", "end_is_true", "stopped")


def propose_for_histories(system: ExtractionSystem, cases: list[SyntheticHistory]) -> Proposals:
    episodes, diagnosis = (
        task_config.load_builtin_task(name).model_dump() for name in ("relapses", "primary_diagnosis")
    )
    episodes["source"]["terms"] = sorted({case.event for case in cases})
    return propose_abstractions(
        system, functools.partial(histories.write_histories, cases), [episodes, diagnosis], []
    )


def _get_date(row: Row, column: str) -> PartialDate | None:
    return row[column] and PartialDate(row[column], row[f"{column}_precision"])


def _normalize_reason(reason: str | None) -> str:
    return re.sub(r"^(?:an?|the) ", "", normalize_text(reason or ""))


def get_proposed_fields(table: str, row: Row) -> dict[str, Any]:
    if table == "drug_eras":
        bounds = {name: _get_date(row, name) for name in ("start", "end")}
        flags = tuple(row.get(name) for name in ERA_FLAG_COLUMNS)
        return {
            "drug": row["drug"],
            **bounds,
            "reason": _normalize_reason(row["stop_reason"]),
            "flags": flags,
        }
    return {"date": _get_date(row, "date")} if table == "events" else {"value": normalize_text(row["value"])}


def get_expected_fields(table: str, case: SyntheticHistory) -> list[dict[str, Any]]:
    if table == "drug_eras":
        return [
            {
                "drug": era.names[0],
                "start": era.start,
                "end": era.end,
                "reason": _normalize_reason(era.stop_reason),
            }
            | {"flags": tuple(getattr(era, name) for name in ERA_FLAG_COLUMNS)}
            for era in case.eras
        ]
    return (
        [{"date": date} for date in case.events]
        if table == "events"
        else [{"value": normalize_text(case.diagnosis)}]
    )


def check_rows(table: str, cases: list[SyntheticHistory], rows: Sequence[Row]) -> list[bool]:
    """Return, for each of `rows`, whether all its fields match one label of its patient."""
    expected = {case.patient_id: get_expected_fields(table, case) for case in cases}
    return [get_proposed_fields(table, row) in expected[row["patient_id"]] for row in rows]
