"""Known failure modes on model-written clinic notes, for the tuned model in INTELLICARE_RECORDS_MODEL."""

import os
from pathlib import Path

import pytest

from intellicare.records import config_file, output_directory, pipeline
from intellicare.records.settings import load_settings

pytestmark = pytest.mark.skipif(
    "INTELLICARE_RECORDS_MODEL" not in os.environ, reason="INTELLICARE_RECORDS_MODEL is not set"
)

NOTES = (
    "Harbour Road Chest Clinic\nDate: 2023-04-11\n\n62 y/o man, 3 weeks of dry cough. No fevers. "
    "His mother had lung cancer.\nBP 142/88. Continue lisinopril 10 mg daily. Ring us if wheezing develops.",
    "Admitted 3 March 2022 with pneumonia. Treated with IV ceftriaxone 1 g daily then oral doxycycline. "
    "CRP 140 mg/L, WBC 14.2. Discharged 8 March 2022.",
    "Eastgate Diabetes and Kidney Centre - review 2021-09-02\nPt well. Mother has asthma. HbA1c 7.9%. "
    "Metformin 1000 mg BID. ?early neuropathy.",
)
EXPECTED_COLUMNS = {
    "dry cough": {"code": "R05.9", "assertion": "affirmed"},
    "fevers": {"negated": True},
    "lung cancer": {"subject": "family"},
    "asthma": {"subject": "family"},
    "wheezing": {"assertion": "hypothetical"},
    "neuropathy": {"assertion": "possible"},
    "lisinopril": {"dose": "10 mg", "route": None, "frequency": "daily"},
    "ceftriaxone": {"dose": "1 g", "route": "IV", "frequency": "daily"},
    "doxycycline": {"dose": None, "route": "oral", "frequency": None},
    "WBC": {"value": "14.2", "unit": None},
    "HbA1c": {"value": "7.9", "unit": "%"},
}


@pytest.fixture(scope="module")
def records_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("notes")
    (root / "input/p1").mkdir(parents=True)
    for index, note in enumerate(NOTES):
        (root / f"input/p1/{index}.txt").write_text(note)
    model_directory = Path(os.environ["INTELLICARE_RECORDS_MODEL"]).resolve()
    settings = load_settings(config_file.DEFAULTS, root).replace_model(model_directory)
    pipeline.structure(root / "input", root / "output", settings)
    return root / "output"


@pytest.fixture(scope="module")
def mentions(records_directory):
    return {row["text"]: row for row in output_directory.read_rows(records_directory / "mentions.parquet")}


@pytest.mark.parametrize("term", EXPECTED_COLUMNS)
def test_mention_has_expected_columns(mentions, term):
    assert {name: mentions[term][name] for name in EXPECTED_COLUMNS[term]} == EXPECTED_COLUMNS[term]


@pytest.mark.parametrize("word", ["Admitted", "Discharged", "IV", "Chest", "Diabetes", "Kidney"])
def test_verbs_routes_and_clinic_names_are_not_mentions(mentions, word):
    assert not [term for term in mentions if word in term.split()]


def test_untitled_headers_need_review(records_directory):
    headers = output_directory.read_rows(records_directory / "headers.parquet")
    assert [header["status"] for header in headers] == ["needs review"] * len(NOTES)
