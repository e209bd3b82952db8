"""`data.features`, and the other columns of a visit table as attributes."""

import datetime

import pandas as pd
import pytest

from intellicare.ehr.sources.table import predictors, reader
from intellicare.errors import InputError


@pytest.fixture
def parse_feature(parse_stays):
    return lambda cells, entry="x": parse_stays({"features": [entry]}, medications=None, x=cells)["feature:x"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "?", "NA", "", "None", "-2e1"], [1.5, None, None, None, None, -20]),
        (["1,5", "1,234", "1.234,5", "1 234,5"], [1.5, 1.234, 1234.5, 1234.5]),
        (["1.5", "1,234"], [1.5, 1234]),
        (["<0.01", "<0.01", "0.2", "> 50"], [0.01, 0.01, 0.2, 50]),
        (["yes", "No", "1", None], [1, 0, 1, None]),
        ([1.5, float("nan"), 2], [1.5, None, 2]),
        (["Heavy", " heavy", "None", "?"], ["heavy", "heavy", "none", None]),
        (["<65", ">=65"], ["<65", ">=65"]),
    ],
)
def test_feature_values(parse_feature, cells, expected):
    assert parse_feature(cells) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2.5", "7.o"], "row 3, column 'x'.*x:categorical"),
        (["7 mg", "8 mg"], "row 1, column 'x'.*no unit"),
        (["7,234", "12"], "comma may be"),
        (["1,5", "7.234"], "point may be"),
        (["2021-03-04", "2021-03-05"], "a date cannot"),
        (["+", "-"], "negative or missing"),
    ],
)
def test_ambiguous_feature_is_rejected_by_name(parse_feature, cells, message):
    with pytest.raises(InputError, match=message) as error:
        parse_feature(cells)
    assert "7" not in str(error.value)


@pytest.mark.parametrize(
    "name", ["los_days", "Length of stay", "died", "readmission", "patient_id", "split", "discharged", "Stay"]
)
def test_outcome_or_id_is_not_a_feature(parse_stays, name):
    with pytest.raises(InputError, match="not a predictor"):
        parse_stays({"features": [name], "columns": {"Stay": "los_days"}}, **{name: "1"})


def test_renamed_binary_feature_is_not_a_label(parse_stays):
    stays = parse_stays({"features": ["smoker"], "columns": {"Smokes?": "smoker"}}, **{"Smokes?": ["1", "0"]})
    assert stays["feature:smoker"] == [1, 0] and "smoker" not in stays
    with pytest.raises(InputError, match="no column 'lactate'"):
        parse_stays({"features": ["lactate"]})


def test_scoring_follows_the_training_types(make_data_config):
    data = make_data_config(features=["Ward", "lactate"])
    frame = pd.DataFrame({"age": 50, "sex": "F", "ward": ["a", "b", "4"], "lactate": ["1", "2", ""]})
    pinned_data = predictors.pin_feature_types(data, reader.read_visit_frame(frame, data).schema)
    new_stay = frame.tail(1).assign(ward=4.0)
    assert reader.read_visit_frame(new_stay, pinned_data)["feature:ward"].to_pylist() == ["4"]
    with pytest.raises(InputError, match="column 'lactate': expected a number"):
        reader.read_visit_frame(new_stay.assign(lactate="high"), pinned_data)


def test_other_columns_are_attributes(parse_stays):
    stays = parse_stays(
        {"columns": {"Set": "split", "note": "ignore"}},
        patient_id=["a", "b"],
        Set=["train", "test"],
        LACE=["3,5", "?"],
        race=["Asian", "ASIAN"],
        site=["01", "2"],
        enrolled=["13/04/2021", ""],
        note="text",
        prediction_time="2021-03-04",
    )
    assert {name: cells for name, cells in stays.items() if ":" in name} == {
        "column:split": ["train", "test"],
        "column:lace": [3.5, None],
        "column:race": ["Asian", "Asian"],
        "column:site": ["01", "2"],
        "column:enrolled": [datetime.datetime(2021, 4, 13), None],
    }
