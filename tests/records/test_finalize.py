import pyarrow.parquet as pq
import pytest
import record_review
from record_review import HIGH_LOG_PROBABILITY, make_era, make_mention, read_final_rows

from intellicare.errors import InputError
from intellicare.records.manifest import read_manifest
from intellicare.records.pipeline import publish
from intellicare.records.review.config import merge_stored_settings


@pytest.fixture
def records_directory(tmp_path):
    record_review.write_proposals(tmp_path / "out")
    return tmp_path / "out"


@pytest.mark.slow
def test_only_coded_entries_are_accepted_without_uncertainty_model(records_directory, settings):
    record_review.write_proposals(
        records_directory,
        mentions=[*record_review.make_mentions(), make_mention("b", "cough", origin="coded")],
    )
    counts = publish(records_directory, settings())
    assert counts["mentions"] == {"accepted": 1, "needs review": 7, "suppressed": 0}
    assert read_final_rows(records_directory)["hypertension"]["reasons"] == [
        "the model has no uncertainty model for such a value"
    ]
    assert publish(records_directory, settings({"review.profile": "research"}))["mentions"]["accepted"] == 0


def test_rule_error_suppresses_and_warning_requires_review(records_directory, settings):
    record_review.write_uncertainty(records_directory)
    mentions = [
        make_mention("a", "hypertension", score=HIGH_LOG_PROBABILITY, vocabulary="ICD10CM", code="I10"),
        make_mention("a", "cold", score=HIGH_LOG_PROBABILITY, vocabulary="ICD10CM", code="J00.999"),
        make_mention("a", "lisinopril", "medications", HIGH_LOG_PROBABILITY, dose="10 g/day"),
    ]
    reversed_era = make_era("metformin", "2021-09-20", "2021-03-04", {"b": "metformin"}, HIGH_LOG_PROBABILITY)
    record_review.write_proposals(records_directory, mentions=mentions, drug_eras=[reversed_era])
    publish(records_directory, settings())
    rows = read_final_rows(records_directory) | read_final_rows(records_directory, "drug_eras")
    assert {name: (row["status"], *row["reasons"]) for name, row in rows.items()} == {
        "hypertension": ("accepted",),
        "cold": ("suppressed", "known-code: the code is not in its vocabulary"),
        "lisinopril": (
            "needs review",
            "lisinopril-dose: the dose is under 1 or over 80 mg, or its unit does not fit",
        ),
        "metformin": ("suppressed", "end-before-start: the end is before the start"),
    }
    assert [
        row["condition_source_value"]
        for row in record_review.read_omop_rows(records_directory, "condition_occurrence")
    ] == ["I10"]
    assert (
        record_review.read_omop_rows(records_directory, "drug_era")
        == record_review.read_omop_rows(records_directory, "drug_exposure")
        == []
    )


def test_rows_need_not_be_grouped_by_patient(records_directory, settings):
    publish(records_directory, settings())
    expected = read_final_rows(records_directory)
    record_review.write_proposals(
        records_directory, mentions=record_review.make_mentions()[::2] + record_review.make_mentions()[1::2]
    )
    publish(records_directory, settings())
    assert read_final_rows(records_directory) == expected


def test_stored_settings_override_defaults(records_directory, settings):
    publish(records_directory, settings({"review.profile": "research", "documents.rules": ["pnh"]}))
    stored = merge_stored_settings(records_directory, settings())
    assert (stored.review.profile, stored.documents.rules) == ("research", ["pnh"])


def test_failure_leaves_tables_and_manifest_unchanged(records_directory, settings):
    publish(records_directory, settings())
    expected = read_final_rows(records_directory), read_manifest(records_directory)
    with pytest.raises(InputError, match="not a file"):
        publish(records_directory, settings({"documents.rules": ["missing.yaml"]}))
    assert (read_final_rows(records_directory), read_manifest(records_directory)) == expected


def test_small_and_empty_tables_have_one_row_group(records_directory, settings):
    publish(records_directory, settings())
    assert {pq.read_metadata(path).num_row_groups for path in records_directory.rglob("*.parquet")} == {1}


def test_new_directory_is_published_when_acceptance_does_not_follow_confidence(
    records_directory, settings, monkeypatch
):
    """A row with a more confident span can fail the separate threshold of its code."""
    predictions = {"hypertension": (0.9, True), "cold": (0.95, False)}
    monkeypatch.setattr(
        "intellicare.records.confidence.predict_confidence",
        lambda table, rows, *_: [predictions.get(row.get("text"), (None, True)) for row in rows],
    )
    record_review.write_proposals(
        records_directory, mentions=[make_mention("a", name) for name in predictions]
    )
    counts = publish(records_directory, settings())
    assert counts["mentions"] == {"accepted": 1, "needs review": 1, "suppressed": 0}
    assert read_manifest(records_directory).verdict_count == 0
