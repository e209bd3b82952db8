"""Drug-era benchmarks on third-party datasets. None of them labels stop reasons."""

import collections
import datetime
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from intellicare.records import text
from intellicare.records.abstraction import task_config
from intellicare.records.abstraction.requests import run_requests
from intellicare.records.evaluation import samples, scorers
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.evaluation.scorers import Scores
from intellicare.records.row_types import DrugEraRow
from intellicare.records.tasks import TaskRequest
from intellicare.records.training.corpus_sampler import LONG_DOCUMENT_WEIGHT
from intellicare.records.training.proposals import ExtractionSystem, propose_abstractions
from intellicare.terminology import vocabulary


class _PatientRecord(NamedTuple):
    notes: list[tuple[datetime.date | None, str]]
    expected_eras: list[tuple[str, datetime.date | None, datetime.date | None]]  # drug, start, end


def _write_records(records: list[_PatientRecord], directory: Path) -> None:
    for patient_index, record in enumerate(records):
        (directory / str(patient_index)).mkdir(parents=True)
        for note_index, (day, note) in enumerate(record.notes):
            header = f"Date: {day}\n\n" if day else ""
            (directory / str(patient_index) / f"{note_index}.txt").write_text(header + note, "utf-8")


def _score_eras(records: list[_PatientRecord], predicted: Sequence[list[DrugEraRow]]) -> Scores:
    pairs = [
        (expected, [row for row in rows if row["drug"] == expected[0]])
        for record, rows in zip(records, predicted, strict=True)
        for expected in record.expected_eras
    ]
    return {"drug": scorers.score_outcomes((bool(rows) for _, rows in pairs), "recall")} | {
        column: scorers.score_outcomes(
            any(row.get(column) == expected[index] for row in rows)
            for expected, rows in pairs
            if expected[index]
        )
        for index, column in ((1, "start"), (2, "end"))
    }


def _predict_first_to_last(records: list[_PatientRecord]) -> list[list[DrugEraRow]]:
    """Return the baseline eras, each from the first note that mentions the drug to the last."""
    predicted: list[list[DrugEraRow]] = [[] for _ in records]
    for rows, record in zip(predicted, records, strict=True):
        for drug, _, _ in record.expected_eras:
            if days := [day for day, note in record.notes if text.find_occurrences(note, drug)]:
                rows.append({"drug": drug, "start": days[0], "end": days[-1]})
    return predicted


def _compare_era_systems(run: EvaluationRun, records: list[_PatientRecord]) -> Scores:
    def predict_eras(system: ExtractionSystem, sample: list[_PatientRecord]) -> list[list[DrugEraRow]]:
        eras = collections.defaultdict(list)
        proposed = propose_abstractions(
            system, functools.partial(_write_records, sample), [], run.drug_vocabularies
        )
        for row in proposed.drug_eras:
            eras[int(row["patient_id"])].append(row)
        return [eras[patient_index] for patient_index in range(len(sample))]

    return run.compare_systems(
        records,
        predict_eras,
        {"first_to_last": _predict_first_to_last},
        _score_eras,
        weight=LONG_DOCUMENT_WEIGHT,
        include_untuned=False,
    )


def evaluate_ccda(run: EvaluationRun) -> Scores:
    """Score eras extracted from the narrative against the entries' dates, even those the narrative omits."""
    codes = vocabulary.load_vocabulary(run.drug_vocabularies)
    records = [
        _PatientRecord(
            [(summary.date, summary.narrative)],
            [
                (codes.get_generic_name(entry.name), entry.date, entry.end_date)
                for entry in summary.entries
                if entry.date
            ],
        )
        for summary in samples.load_ccda_summaries(run)
    ]
    return _compare_era_systems(run, [record for record in records if record.expected_eras])


def evaluate_synthea(run: EvaluationRun) -> Scores:
    """Score each drug's first start date, using the notes of the first three visits that start a drug."""
    codes, records = vocabulary.load_vocabulary(run.drug_vocabularies), []
    for patient in samples.load_synthea_patients(run):
        notes, first_starts = patient.notes[:3], dict[str, datetime.date]()
        for name, start in sorted(patient.starts, key=lambda pair: pair[1]):
            first_starts.setdefault(codes.get_generic_name(name), start)
        expected_eras = [(drug, start, None) for drug, start in first_starts.items() if start <= notes[-1][0]]
        records.append(_PatientRecord(list(notes), list(expected_eras)))
    scores = _compare_era_systems(run, records)
    return scores and {"synthetic": True} | scores


def evaluate_maccrobat(run: EvaluationRun) -> Scores:
    """Score the detection of drugs not in use. A negated label means stopped or never administered."""
    task, cases = task_config.load_builtin_task("drug_eras"), list[tuple[TaskRequest, bool]]()
    for document in run.load_held_out_split("maccrobat").documents:
        for mention in document.mentions:
            if mention.kind == "medications":
                (span,) = text.find_snippets(document.text, [text.Span(mention.start, mention.end)])
                question = task.build_request(
                    "other", document.text[slice(*span)], document.text[mention.start : mention.end]
                )
                cases.append((question, bool((mention.attributes or {}).get("negated"))))

    def predict_events(system: ExtractionSystem, sample: list[tuple[TaskRequest, bool]]) -> list[str]:
        answers = run_requests(system.model, system.settings.llm.model, [question for question, _ in sample])
        return [answer.value[-1].get("event", "none") if answer.value else "none" for answer in answers]

    def score_events(sample: list[tuple[TaskRequest, bool]], predicted: list[str]) -> Scores:
        pairs = [(is_negated, event) for (_, is_negated), event in zip(sample, predicted, strict=True)]
        stop_outcomes = [is_negated for is_negated, event in pairs if event in ("stop", "off")]
        return {
            "stopped": scorers.compute_f1(
                sum(stop_outcomes),
                sum(is_negated for is_negated, _ in pairs),
                sum(stop_outcomes),
                len(stop_outcomes),
            ),
            "out_of_use": scorers.score_outcomes(
                (event in ("stop", "off", "none") for is_negated, event in pairs if is_negated), "recall"
            ),
        }

    return run.compare_systems(cases, predict_events, {}, score_events, include_untuned=False)
