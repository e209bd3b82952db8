"""A visit table and an event table as users write them, from the files to the visible events."""

import datetime

import cutoff_support
import pytest

from intellicare.ehr.config import TaskDefinition
from intellicare.ehr.prepare import read_source_events
from intellicare.ehr.sources.table.reader import read_visit_table
from intellicare.ehr.timeline import build_timeline
from intellicare.errors import InputError

ADMITTED_ONLY = "patient_id,age,sex,admitted\np,60,F,2021-03-04\nq,70,M,2021-03-09\n"
PATIENT_EVENTS = "patient_id,time,code,value\np,2021-03-04 10:00,hr,80\np,2021-03-06 10:00,hr,90\n"


@pytest.fixture
def read_visible(make_data_config, tmp_path):
    def read_files(visits, events, **overrides):
        data = make_data_config(path=tmp_path / "visits.csv", events=tmp_path / "events.csv", **overrides)
        data.path.write_text(visits)
        data.events.write_text(events)
        _, visible = cutoff_support.prepare_inputs(
            read_visit_table(data), read_source_events(data), data, tmp_path / "store"
        )
        return [tuple(row) for row in visible[["visit_id", "code", "value"]].values]

    return read_files


def test_admission_dates_and_events_by_patient(read_visible):
    assert read_visible(ADMITTED_ONLY, PATIENT_EVENTS, prediction_time=24) == [("1", "hr", 80)]
    assert read_visible(ADMITTED_ONLY, PATIENT_EVENTS) == [("1", "hr", 80), ("1", "hr", 90)]


def test_events_between_admissions_need_a_discharge(read_visible):
    with pytest.raises(InputError, match="no stay has a discharge"):
        read_visible(ADMITTED_ONLY + "p,60,F,2021-04-01\n", PATIENT_EVENTS)


def test_hours_without_dates_and_values_as_typed(read_visible):
    events = "visit_id,hours,code,value\na,1,NIBP,120/80\na,2,Lactate,2\na,3,LACTATE ,3\na,4,Acuity,20/40\n"
    assert read_visible("visit_id,age,sex\na,60,F\n", events + "a,25,lactate,9\n", prediction_time=24) == [
        ("a", "nibp diastolic", 80),
        ("a", "nibp systolic", 120),
        ("a", "lactate", 2),
        ("a", "lactate", 3),
        ("a", "acuity denominator", 40),
        ("a", "acuity numerator", 20),
    ]


def test_ids_that_were_stored_as_numbers(read_visible):
    visits, header = "visit_id,age,sex\n1,60,F\n2.0,60,F\n007,60,F\n", "visit_id,hours,code,value\n"
    visible = read_visible(visits, header + "1.0,1,a,1\n2,1,a,2\n007,1,a,3\n8,1,a,4\n")
    assert sorted(visible) == [("007", "a", 3), ("1", "a", 1), ("2.0", "a", 2)]
    with pytest.raises(InputError, match="only in leading zeros"):
        read_visible(visits, header + "1,1,a,1\n7,1,a,3\n")


@pytest.mark.parametrize(("death_date", "expected"), [("2021-03-20", [1, 0]), ("2021-03-06", None)])
def test_dates_in_died_support_the_outcome_death(read_table, make_data_config, death_date, expected):
    stays = read_table(
        "patient_id,age,sex,conditions,admitted,discharged,died\n"
        f"p,60,F,I10,2021-03-04,2021-03-06,{death_date}\nq,70,M,I10,2021-03-09,2021-03-12,\n"
    )
    definitions = {"death_30": TaskDefinition(outcome="death", horizon_days=30)}
    data = make_data_config(end_date=datetime.date(2022, 1, 1))
    labels = build_timeline(stays, data, definitions).labels.get("death_30")
    assert (labels and labels.to_pylist()) == expected
