"""End-to-end abstraction benchmarks on synthetic patients, generated from templates or written whole."""

import collections
import datetime
import functools
from collections.abc import Sequence
from pathlib import Path

import yaml

from intellicare.io.partial_date import PartialDate
from intellicare.records import dates, text
from intellicare.records.evaluation import scorers
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.evaluation.scorers import Scores
from intellicare.records.row_types import DrugEraRow, Row
from intellicare.records.training.history_labels import (
    get_expected_fields,
    get_proposed_fields,
    propose_for_histories,
)
from intellicare.records.training.proposals import propose_abstractions
from intellicare.records.training.synthetic import histories
from intellicare.records.training.synthetic.histories import SyntheticEra, SyntheticHistory

WRITTEN_DIRECTORY = Path(__file__).with_name("written_histories")


def generate_patients(run: EvaluationRun) -> list[SyntheticHistory]:
    return histories.generate_histories(
        run.split, run.settings.evaluation.histories, run.settings.corpora.seed
    )


def load_written_patients(split: str) -> list[SyntheticHistory]:
    """Return the written histories of `split`. They label only the dates and stop reasons of eras."""

    def parse_label(date: str) -> PartialDate | None:
        return dates.parse_absolute_date(date, None)

    def parse_note_date(note: str) -> datetime.date:
        date = dates.parse_absolute_date(note.splitlines()[1].partition(": ")[2], "month_first")
        assert date, "the second line of a written note must state its date"
        return date.date

    patients = yaml.load((WRITTEN_DIRECTORY / f"{split}.yaml").read_bytes(), yaml.CSafeLoader)
    return [
        SyntheticHistory(
            f"written-{number:02}",
            [(parse_note_date(note), note) for note in patient["notes"]],
            [
                SyntheticEra([drug], parse_label(start), False, parse_label(end), stop_reason=reason)
                for drug, start, end, reason in patient["eras"]
            ],
            "",
            [],
            "",
        )
        for number, patient in enumerate(patients, 1)
    ]


def _score_rows(table: str, cases: list[SyntheticHistory], rows: Sequence[Row], *fields: str) -> Scores:
    """Return precision, recall and F1 of `rows`, matched per patient on `fields`."""
    predicted = collections.defaultdict(list)
    for row in rows:
        predicted[row["patient_id"]].append(get_proposed_fields(table, row))
    sides = (
        [get_expected_fields(table, case) for case in cases],
        [predicted[case.patient_id] for case in cases],
    )
    counters = [
        [
            collections.Counter(tuple(values[field] for field in fields) for values in patient_rows)
            for patient_rows in side
        ]
        for side in sides
    ]
    match_count = sum((expected & actual).total() for expected, actual in zip(*counters, strict=True))
    return scorers.compute_f1(match_count, sum(map(len, sides[0])), match_count, len(rows))


def _score_eras(cases: list[SyntheticHistory], rows: list[DrugEraRow], *, has_flags: bool) -> Scores:
    """Return F1 over complete eras, and the fraction of expected eras matched on each subset of fields."""
    field_sets = {"drug": (), "start": ("start",), "end": ("end",), "reason": ("reason",)}
    field_sets |= {"with_flags": ("start", "end", "reason", "flags")} if has_flags else {}
    return _score_rows("drug_eras", cases, rows, "drug", "start", "end", "reason") | {
        name: _score_rows("drug_eras", cases, rows, "drug", *fields)["recall"]
        for name, fields in field_sets.items()
    }


def _predict_first_to_last(case: SyntheticHistory) -> list[DrugEraRow]:
    """Return the baseline eras, from first to last mention, given the true drugs and all their names."""
    rows: list[DrugEraRow] = []
    for names in dict.fromkeys(tuple(era.names) for era in case.eras):
        days = [day for day, note in case.notes if any(text.find_occurrences(note, name) for name in names)]
        rows.append(
            {
                "patient_id": case.patient_id,
                "drug": names[0],
                "start": days[0],
                "start_precision": "day",
                "end": days[-1],
                "end_precision": "day",
                "stop_reason": None,
            }
        )
    return rows


def _compare_with_baseline(
    cases: list[SyntheticHistory], rows: list[DrugEraRow], *, has_flags: bool
) -> Scores:
    baseline_rows = [row for case in cases for row in _predict_first_to_last(case)]
    return {
        "tuned": _score_eras(cases, rows, has_flags=has_flags),
        "first_to_last": _score_eras(cases, baseline_rows, has_flags=has_flags),
    }


def evaluate_written_histories(run: EvaluationRun) -> Scores:
    cases = run.sample_cases(load_written_patients(run.split))
    proposals = propose_abstractions(run.tuned, functools.partial(histories.write_histories, cases), [], [])
    return {
        "synthetic": True,
        "cases": len(cases),
        "expected_eras": sum(len(case.eras) for case in cases),
        "eras": _compare_with_baseline(cases, proposals.drug_eras, has_flags=False),
    }


def evaluate_histories(run: EvaluationRun) -> Scores:
    cases = generate_patients(run)
    proposals = propose_for_histories(run.tuned, cases)
    return {
        "synthetic": True,
        "cases": len(cases),
        "eras": _compare_with_baseline(cases, proposals.drug_eras, has_flags=True),
        "events": _score_rows("events", cases, proposals.events, "date"),
        "attributes": _score_rows("attributes", cases, proposals.attributes, "value"),
    }
