"""Task definitions, data.filter and splits."""

import datetime

import pyarrow as pa
import pytest
import support
from cutoff_support import MAPS

from intellicare import tables
from intellicare.ehr.config import TaskDefinition
from intellicare.ehr.prepare import prepare_samples, prepare_test_set
from intellicare.ehr.sources.synthetic import generator
from intellicare.errors import InputError

SPLIT = support.make_params().split
DEFINITIONS = {
    f"{outcome}_90": TaskDefinition(outcome=outcome, horizon_days=90)
    for outcome in ("readmission", "death", "readmission_or_death")
}


@pytest.fixture(scope="module")
def stays(build_config):
    return generator.read(build_config(synthetic_stays=400))


@pytest.fixture
def prepare(stays, build_config):
    def prepare_split(source_stays=stays, **overrides):
        visits, _, counts = prepare_samples(
            source_stays, build_config(), SPLIT.model_copy(update=overrides), MAPS
        )
        visits = visits.to_pandas()
        assert visits.groupby("patient_id")["split"].nunique().max() == 1
        assert len(visits) + sum(counts["excluded"].values()) == len(source_stays)
        return visits, counts

    return prepare_split


def test_defined_horizons(build_stays, build_config):
    death = {tables.DEATH_DATE_COLUMN: datetime.datetime(2020, 6, 1)}
    rows = [
        {"admitted": "2020-01-01", "discharged": "2020-01-05"} | death,
        {"admitted": "2020-03-01", "discharged": "2020-03-10"} | death,
        {"patient_id": "q", "admitted": "2020-01-01", "discharged": "2020-01-05"},
        {"patient_id": "q", "admitted": "2020-11-01", "discharged": "2020-11-05"},
        {"patient_id": "r", "admitted": "2020-01-01", "discharged": "2020-01-05", "died": True},
    ]
    for prediction_time, expected in (
        ("discharge", [[1, 0, 0, None, None], [0, 1, 0, None, None], [1, 1, 0, None, None]]),
        (24, [[1, 0, 0, None, None], [0, 0, 0, None, 1], [1, 1, 0, None, 1]]),
    ):
        data = build_config(end_date=datetime.date(2020, 12, 31), prediction_time=prediction_time)
        visits = prepare_test_set(build_stays(rows), data, MAPS, task_definitions=DEFINITIONS).visits
        assert [visits[name].to_pylist() for name in DEFINITIONS] == expected


def test_death_outcome_needs_dates_of_death(stays, build_config):
    with pytest.raises(InputError, match=r"task_definitions.death_90: .* needs dates of death"):
        prepare_samples(stays, build_config(), SPLIT, MAPS, task_definitions=DEFINITIONS)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("age >= 65 AND sex = 'Male'", ["v1"]),
        ("not (site in ('a', 'c'))", ["v1"]),
        ("site is null or age between 69 and 70", ["v1", "v2"]),
        ("has_code('428.', 'ICD10CM:I50')", ["v0"]),
    ],
)
def test_filter(condition, expected, build_stays, build_config):
    rows = [
        {"column:site": "A", "conditions": ["ICD9CM:4280"]},
        {"column:site": "B", "age": 70, "sex": "male"},
        {},
    ]
    visits = prepare_test_set(build_stays(rows), build_config(filter=condition), MAPS).visits
    assert visits["visit_id"].to_pylist() == expected


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("age > 1; select 1", "expected `and` or `or` at character 8"),
        ("(" * 99, "levels of nesting"),
        ("ward == 1", "no column 'ward'"),
        ("age > 'old'", "must be compared with a number"),
        ("los_days > 2", "is an outcome"),
        ("has_code('428')", "unknown at a prediction time"),
    ],
)
def test_invalid_filter(condition, message, build_stays, build_config):
    with pytest.raises(InputError, match=message):
        prepare_test_set(build_stays([{}]), build_config(filter=condition, prediction_time=24), MAPS)


def test_time_split_keeps_horizons_before_test_period(build_stays, prepare):
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(3 * index) for index in range(200)]
    rows = [
        {"patient_id": str(index // 2 % 90), "admitted": str(day), "discharged": str(day)}
        for index, day in enumerate(days)
    ]
    visits, counts = prepare(build_stays(rows), by="time")
    visits["date"] = [days[int(name[1:])] for name in visits["visit_id"]]
    test_start = visits.query("split == 'test'")["date"].min()
    labelled = visits.query("split != 'test'").dropna(subset="readmission")
    assert 30 < (test_start - labelled["date"].max()).days <= 33
    assert counts["split"]["overlapping_labels"]["readmission"] == 10
    assert counts["excluded"] == {"patient_in_other_split": 20}


def test_time_split_rejects_shifted_dates(stays, build_config):
    with pytest.raises(InputError, match=r"shifted per patient.*anchor_year_group"):
        prepare_samples(stays, build_config(source="mimic3"), SPLIT.model_copy(update={"by": "time"}), MAPS)


def test_column_split_holds_out_sites(stays, prepare):
    visits, _ = prepare(by="column", column="Site")
    sites = visits["visit_id"].map(stays.to_pandas().set_index("visit_id")["column:site"])
    assert visits.groupby(sites)["split"].nunique().max() == 1


def test_given_split(stays, prepare):
    names = ["Training", "val", "held_out"]
    given = [names[int(patient) % 3] for patient in stays["patient_id"].to_pylist()]
    visits, _ = prepare(stays.append_column("column:split", pa.array(given)))
    assert visits["split"].tolist() == [
        ("train", "valid", "test")[int(name) % 3] for name in visits["patient_id"]
    ]
    with pytest.raises(InputError, match="more than one split"):
        prepare(stays.append_column("column:split", pa.array((names * 200)[:400])))


def test_folds_partition_samples_and_training_limit_keeps_test(prepare):
    visits, _ = prepare()
    folds = [prepare(folds=2, fold=fold)[0].query("split == 'test'") for fold in range(2)]
    assert sorted(name for fold in folds for name in fold["visit_id"]) == sorted(visits["visit_id"])
    sizes, limited_sizes = (
        frame["split"].value_counts() for frame in (visits, prepare(max_train_stays=50)[0])
    )
    assert 42 <= limited_sizes["train"] <= 50 and limited_sizes["test"] == sizes["test"]
