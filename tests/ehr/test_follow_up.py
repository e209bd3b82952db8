"""Censoring at the end of the data, unfinished stays and filtered admission tables."""

import datetime
import shutil

import numpy as np
import pandas as pd
import pytest
import support

from intellicare.ehr.follow_up import infer_end_date
from intellicare.ehr.locate import list_input_files
from intellicare.ehr.prepare import prepare_for_scoring, prepare_samples, prepare_test_set
from intellicare.ehr.sources.mimic import read_mimic_directory
from intellicare.errors import InputError
from intellicare.terminology.code_maps import CodeMaps

MAPS = CodeMaps.load(None)
READMISSION_RATE = 0.2


def format_day(offset, year=2020):
    return str(datetime.date(year, 1, 1) + datetime.timedelta(days=int(offset)))


def build_row(patient, start, end, year=2020, **columns):
    discharged = None if end is None else format_day(end, year)
    return {
        "patient_id": str(patient),
        "admitted": format_day(start, year),
        "discharged": discharged,
    } | columns


def simulate_quarter(*, has_late_discharges):
    """Return the stays admitted in 91 days. A discharge is readmitted at READMISSION_RATE."""
    rng = np.random.default_rng(0)
    rows = []
    for patient in range(8000):
        start = rng.integers(91)
        while start < 91:
            end = start + 1 + int(rng.lognormal(1, 1))
            rows.append(build_row(patient, start, end if end < 91 or has_late_discharges else None))
            if rng.random() >= READMISSION_RATE:
                break
            start = end + rng.integers(1, 30)
    return rows


@pytest.mark.parametrize("has_late_discharges", [False, True])
def test_censoring_recovers_the_true_readmission_rate(has_late_discharges, build_stays, build_config):
    table = build_stays(simulate_quarter(has_late_discharges=has_late_discharges))

    def estimate_rate(**overrides):
        return (
            prepare_test_set(table, build_config(**overrides), MAPS).visits["readmission"].to_pandas().mean()
        )

    assert estimate_rate(end_date=datetime.date(2030, 1, 1)) < 0.175
    assert estimate_rate() == pytest.approx(READMISSION_RATE, abs=0.012)


@pytest.mark.parametrize(
    ("year", "overrides", "columns", "expected"),
    [
        (2020, {}, {}, [1, None, None, None]),
        (2020, {"rules": "paper"}, {}, [1, 1, 1]),
        (2020, {"end_date": datetime.date(2021, 1, 1)}, {}, [1, 1, 1, 0]),
        (2020, {}, {"readmission": 0}, [0, 0, 0, 0]),
        (2150, {}, {}, [1, 1, 1, 0]),
    ],
)
def test_default_censoring(year, overrides, columns, expected, build_stays, build_config):
    rows = [build_row("p", *days, year, **columns) for days in ((0, 10), (11, 11), (20, 25), (38, 40))]
    assert (
        prepare_test_set(build_stays(rows), build_config(**overrides), MAPS).visits["readmission"].to_pylist()
        == expected
    )


@pytest.mark.parametrize(
    "outlier",
    [
        {"admitted": "2020-02-01", "discharged": "9999-12-31"},
        {"admitted": "2202-02-01", "discharged": "2202-02-03"},
        {"admitted": "2021-02-01", "discharged": "2021-02-03"},
    ],
)
def test_outlying_date_does_not_extend_follow_up(outlier, build_stays):
    rows = [build_row(day, day, day) for day in range(366)]
    assert infer_end_date(build_stays([*rows, outlier])) == datetime.date(2020, 12, 31)


@pytest.mark.parametrize("discharged", [None, "9999-12-31", "2099-12-31", "2100-01-01", "2079-06-06"])
@pytest.mark.parametrize("columns", [{}, {"hospital_mortality": 0, "fall": 0}])
def test_unfinished_stay_has_no_outcome(discharged, columns, build_stays, build_config):
    rows = [
        build_row("p", 0, 2, **columns),
        build_row("p", 10, None, **columns) | {"discharged": discharged},
        build_row("q", 0, 1, **columns),
        build_row("q", 200, 201, **columns),
    ]
    first, unfinished, *_ = prepare_test_set(build_stays(rows), build_config(), MAPS).visits.to_pylist()
    assert (first["hospital_mortality"], first["readmission"], first["mortality"]) == (0, 1, None)
    assert {unfinished[task] for task in ("hospital_mortality", "readmission", "los", *columns)} == {None}


def test_censored_labels_are_counted_by_task(build_stays, build_config):
    rows = [build_row(patient, start, start + 1) for patient in range(60) for start in (0, 100)]
    rows += [build_row(0, 110, None), build_row(1, 110, 111, died=True)]
    counts = prepare_samples(build_stays(rows), build_config(), support.make_params().split, MAPS).counts
    assert counts["censored"] == {"readmission": 61, "mortality": 1, "los": 1, "hospital_mortality": 1}


def test_death_or_later_admission_finishes_a_stay(build_stays, build_config):
    rows = [build_row("p", 0, None), build_row("p", 50, 52), build_row("q", 0, None, died=True)]
    assert prepare_test_set(build_stays(rows), build_config(), MAPS).visits[
        "hospital_mortality"
    ].to_pylist() == [
        0,
        0,
        1,
    ]


def test_source_without_discharge_dates_keeps_its_outcomes(build_stays, build_config):
    rows = [build_row("p", 0, None), build_row("q", 0, None, died=True)]
    assert prepare_test_set(build_stays(rows), build_config(), MAPS).visits[
        "hospital_mortality"
    ].to_pylist() == [
        0,
        1,
    ]


@pytest.mark.slow
def test_cohort_is_selected_by_visit_ids_and_not_by_filtering_admissions(build_config, tmp_path):
    source = support.require_open_data("ehr/mimic-iv-demo-2.2/hosp")
    diagnoses = pd.read_csv(source / "diagnoses_icd.csv.gz", dtype=str)
    visit_ids = diagnoses.loc[diagnoses["icd_code"].str.startswith(("428", "I50")), "hadm_id"]
    visit_ids.drop_duplicates().to_csv(tmp_path / "ids.txt", index=False, header=False)
    split = support.make_params().split.model_copy(update={"train": 0.4, "valid": 0.3, "test": 0.3})
    cohort = prepare_samples(
        read_mimic_directory(source, "mimic4"), build_config(visit_ids=tmp_path / "ids.txt"), split, MAPS
    )
    assert cohort.visits["readmission"].to_pandas().sum() == 16

    for file in list_input_files(build_config(source="mimic4", path=source)):
        shutil.copy(file, tmp_path)
    admissions = pd.read_csv(source / "admissions.csv.gz", dtype=str)
    selected = admissions[admissions["hadm_id"].isin(visit_ids)]
    selected.to_csv(tmp_path / "admissions.csv")
    filtered = read_mimic_directory(tmp_path, "mimic4")
    with pytest.raises(InputError, match=r"complete admissions table.*data\.visit_ids"):
        prepare_samples(filtered, build_config(), split, MAPS)
    visits, reasons = prepare_for_scoring(filtered, build_config(), MAPS)
    assert len(visits) + len(reasons) == len(selected)

    admissions[admissions["subject_id"].isin(selected["subject_id"])].to_csv(tmp_path / "admissions.csv")
    by_patient = prepare_samples(
        read_mimic_directory(tmp_path, "mimic4"), build_config(visit_ids=tmp_path / "ids.txt"), split, MAPS
    )
    assert by_patient.visits == cohort.visits


def test_elapsed_length_of_stay_is_not_an_outcome(build_stays, build_config):
    rows = [build_row("p", 0, None, los_days=3), build_row("q", 5, 6), build_row("r", 50, None, los_days=2)]
    assert prepare_test_set(build_stays(rows), build_config(), MAPS).visits[
        "hospital_mortality"
    ].to_pylist() == [
        0,
        0,
        None,
    ]


def test_stays_before_a_recording_gap_are_censored(build_stays, build_config):
    days = [*range(90), *range(300, 390)]
    rows = [build_row(f"{day:03}", day, day) for day in days] + [build_row("000", 40, 40)]
    visits = prepare_test_set(build_stays(rows), build_config(), MAPS).visits.to_pandas()
    censored_days = visits["patient_id"][visits["readmission"].isna()].astype(int)
    assert sorted(censored_days) == [*range(60, 90), *range(360, 390)]
