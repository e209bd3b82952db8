"""The prediction-time cutoff, history, and the normalization of events."""

from collections import Counter

import cutoff_support
import numpy as np
import pytest
from cutoff_support import build_events

from intellicare.ehr.events import external_sort, writer
from intellicare.ehr.events.codes import EventEncoder
from intellicare.ehr.events.outcome_events import is_outcome_event
from intellicare.ehr.events.values import parse_value
from intellicare.ehr.sources.synthetic import generator, measurements
from intellicare.errors import InputError
from intellicare.features import cutoff

FIRST = {"admitted": "2020-01-01 08:00", "discharged": "2020-01-05 08:00", "conditions": ["NAME:first"]}
SECOND = {"admitted": "2020-03-01 08:00", "discharged": "2020-03-05 08:00", "conditions": ["NAME:second"]}


@pytest.fixture
def prepare(build_stays, build_config, tmp_path):
    def prepare_rows(stays, events=(), **overrides):
        data = build_config(source="table", **overrides)
        visits, visible = cutoff_support.prepare_inputs(
            build_stays(stays), build_events(events), data, tmp_path / "e"
        )
        return visits.to_pydict(), visible[~visible["code"].astype(str).str.startswith("history:")]

    return prepare_rows


@pytest.mark.parametrize("prediction_time", ["discharge", 24])
def test_future_events_change_no_input(prediction_time, build_config, tmp_path, monkeypatch):
    monkeypatch.setattr(cutoff, "MAX_BATCH_EVENTS", 900)
    monkeypatch.setattr(writer, "BATCH_ROWS", 2500)
    data = build_config(synthetic_stays=200, prediction_time=prediction_time)
    cutoff_support.assert_future_is_invisible(
        generator.read(data), measurements.read_events(data), data, tmp_path
    )


def test_forecast_sees_only_earlier_billing_codes(prepare, tmp_path):
    visits, _ = prepare([FIRST, SECOND], prediction_time=24)
    assert visits["conditions"] == [[], ["NAME:first"]]
    assert visits["feature:prior_stays"] == visits["feature:prior_stays_last_year"] == [0, 1]
    assert visits["feature:days_since_last_discharge"] == [None, 56]
    assert visits["feature:last_stay_days"] == [None, 4]
    history = cutoff_support.read_visible_events(tmp_path / "e", ["v0", "v1"])
    assert set(history["visit_id"]) == {"v1"} and set(history["hours_before"]) == {57 * 24}
    assert prepare([FIRST, SECOND], prediction_time=24, history_days=55)[0]["conditions"] == [[], []]


@pytest.mark.parametrize("prediction_time", ["discharge", 24, 2000])
@pytest.mark.parametrize("first_stay", [FIRST, FIRST | {"discharged": None}])
def test_later_stay_changes_no_input_of_earlier_stay(
    first_stay, prediction_time, build_stays, build_config, tmp_path
):
    data = build_config(source="table", prediction_time=prediction_time)
    other_patient = {"patient_id": "q", "admitted": "2020-01-01 08:00", "discharged": "2020-06-01 08:00"}
    events = build_events([{"visit_id": visit_id, "hours": 2, "value": 1} for visit_id in ("v0", "v1")])
    results = []
    for later_stays in ([], [SECOND | {"discharged": "2020-09-01 08:00"}]):
        stays = build_stays([first_stay, other_patient, *later_stays])
        visits, visible = cutoff_support.prepare_inputs(stays, events, data, tmp_path / "e")
        results.append(
            (
                [row for row in visits.to_pylist() if row["visit_id"] != "v2"],
                visible[visible["visit_id"] != "v2"].values.tolist(),
            )
        )
    assert results[1] == results[0]


def test_external_sort_matches_in_memory_sort(tmp_path, monkeypatch):
    monkeypatch.setattr(external_sort, "MAX_PARTITION_EVENTS", 100)
    rng, records = np.random.default_rng(0), np.empty(3000, external_sort.RECORD)
    for name in ("time", "code", "value", "episode"):
        records[name] = rng.integers(3, size=len(records))
    records["timeline"] = 2 * rng.geometric(0.1, len(records))  # some are empty, and some exceed a partition
    code_ranks = np.array([2, 0, 1])
    with (tmp_path / "runs").open("w+b") as file:
        sorter = external_sort.ExternalSorter(file, 1000)
        for run in np.split(records, [0, 700, 701, 2000]):
            sorter.add_run({name: run[name] for name in run.dtype.names})
        partitions = list(sorter.iterate_sorted(code_ranks))
    assert all(len(part) <= 100 or len(set(part["timeline"])) == 1 for part in partitions)
    records["code"] = code_ranks[records["code"]]
    expected = np.sort(records, order=["timeline", "time", "code", "value", "episode"])
    np.testing.assert_array_equal(np.concatenate(partitions), expected)


def test_cutoff_is_inclusive_and_dates_count_at_end_of_day(prepare):
    times = ["2020-01-01", "2020-01-02 08:00", "2020-01-02 08:01", "2020-01-02", "2019-01-01 08:00"]
    events = [{"patient_id": "p", "time": time, "value": index} for index, time in enumerate(times)]
    _, visible = prepare([FIRST], events, prediction_time=24)
    assert visible["value"].tolist() == [4, 0, 1] and visible["is_current"].tolist() == [False, True, True]
    assert prepare([FIRST], events, prediction_time=24, history_days=0)[1]["value"].tolist() == [0, 1]


def test_event_of_later_stay_is_hidden_and_merged_stay_is_included(prepare):
    transfer = {"admitted": "2020-01-05 09:00", "discharged": "2020-01-07 08:00"}
    events = [
        {"visit_id": "v1", "hours": 2, "value": 1},
        {"visit_id": "v2", "time": "2020-01-02", "value": 2},
    ]
    _, visible = prepare([FIRST, transfer, SECOND], events)
    assert visible.groupby("visit_id")["value"].agg(list).to_dict() == {"v0": [1], "v2": [2, 1]}


@pytest.mark.parametrize(
    ("stay", "prediction_time", "expected_hours"),
    [
        ({}, 24, [1, 24]),
        ({}, "discharge", [1, 24, 30, 49]),
        ({"los_days": 2}, "discharge", [1, 24, 30]),
        ({"admitted": "2020-01-01", "discharged": "2020-01-03"}, "discharge", [1, 24, 30]),
        ({"admitted": "2020-01-01", "discharged": "2020-01-03"}, 24, [1, 24]),
    ],
)
def test_stays_without_times(stay, prediction_time, expected_hours, prepare):
    events = [{"visit_id": "v0", "hours": hours, "value": hours} for hours in (1, 24, 30, 49)]
    assert prepare([stay], events, prediction_time=prediction_time)[1]["value"].tolist() == expected_hours


def test_stay_that_may_have_ended_is_no_sample(prepare):
    stays = [{"los_days": days} for days in (1.4, 1.6, 2, 3)] + [FIRST | {"discharged": "2020-01-02 20:00"}]
    assert prepare(stays, prediction_time=36)[0]["visit_id"] == ["v1", "v3"]


def test_units_and_text_results(prepare):
    events = [
        {"code": "creatinine", "value": 88.42, "unit": "µmol/L"},
        {"code": "creatinine", "text": "1,5", "unit": "MG/DL"},
        {"code": "temp", "value": 212, "unit": "°F"},
        {"code": "x", "text": "<0.01", "unit": "a"},
        {"code": "x", "value": 2, "unit": "b"},
        {"code": "culture", "text": " POSITIVE"},
        {"code": "MEDS_DEATH"},
    ]
    _, visible = prepare(
        [FIRST], [row | {"visit_id": "v0", "hours": hours} for hours, row in enumerate(events)]
    )
    assert visible["code"].tolist() == [
        *["creatinine [mg/dL]"] * 2,
        "temp [°C]",
        "x [a]",
        "x [b]",
        "culture=positive",
    ]
    np.testing.assert_allclose(visible["value"], [1, 1.5, 100, 0.01, 2, np.nan], rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,125", 0.125),
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("-1e-2", -0.01),
        (">= 60", 60),
        ("5 mg/dl", 5),
        ("48 mmol/mol", 48),
        ("7.2 H", 7.2),
        ("7.2*", 7.2),
    ],
)
def test_number_formats(text, expected):
    assert parse_value(text).number == expected


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"visit_id": "x", "hours": 1}, "no event's visit_id or patient_id matches"),
        ({"visit_id": "v0"}, "no event can be compared"),
        ({"patient_id": "p", "hours": 1}, "several stays"),
        ({"visit_id": "v0", "hours": 1, "text": "1,234"}, "'lab' has a value whose comma"),
    ],
)
def test_unusable_events_are_rejected(event, message, prepare):
    with pytest.raises(InputError, match=message):
        prepare([FIRST, SECOND], [event])


def test_ambiguous_number_of_built_in_source_is_counted():
    dropped_counts = Counter()
    [batch] = build_events([{"text": "1,234"}, {"text": "1,23"}])
    rows, _, values = EventEncoder(dropped_counts, is_strict=False).encode(batch)
    assert (rows.tolist(), values.tolist(), +dropped_counts) == ([1], [1.23], {"ambiguous_number": 1})


def test_outcome_events():
    for code in ("HOSPITAL_DISCHARGE//HOME", "dischargeDisposition", "DIAGNOSIS//ICD//10//R99", "death"):
        assert is_outcome_event(code, "", "")
    for code in ("readmission_30d", "30-day mortality", "los_days", "days_to_readmission", "ICU LOS"):
        assert is_outcome_event(code, "", "")
    for code in ("inpatient_mortality", "readmit_within_30_days", "total_los", "deathtime", "dod"):
        assert is_outcome_event(code, "", "")
    for code in ("dischtime", "dischargeDateTime", "Date of discharge", "ICU length of stay (h)"):
        assert is_outcome_event(code, "", "")
    for code in (
        "Predicted mortality",
        "Readmission risk score",
        "Los Angeles grade",
        "Wound discharge",
        "prior_readmission",
        "Tidal volume (expired)",
        "Dead space",
        "ICD10CM:I50.9",
    ):
        assert not is_outcome_event(code, "", "")
