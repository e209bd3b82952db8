"""Scoring with events, predictors and earlier stays, at 24 hours."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from timed_study import make_tables

from intellicare import tables
from intellicare.errors import InputError
from intellicare.scoring import scores

pytestmark = pytest.mark.slow

TASK = "hospital_mortality"


@pytest.fixture
def new_tables():
    stays, events = make_tables(60, 1)
    return stays.assign(died=0), events


@pytest.mark.parametrize("model", ["stack", "logistic", "boosting"])
def test_predict_reproduces_evaluated_predictions(timed_model, timed_predictor, monkeypatch, model):
    monkeypatch.setattr(scores, "CHUNK_SIZE", 299)  # would separate the two stays of a patient
    root = timed_model.parents[1]
    expected = tables.read_table(root / "artifacts/predictions.parquet")
    expected = expected[(expected["model"] == model) & (expected["split"] == "test")]
    stays = timed_predictor.read(root / "stays.csv")
    actual = timed_predictor.predict(stays, model, events=root / "events.csv").set_index("visit_id")
    np.testing.assert_allclose(
        actual.loc[expected["visit_id"], TASK], np.stack(expected["probabilities"])[:, 1], atol=1e-6
    )


def test_stay_in_progress_gets_the_score_of_the_finished_stay(timed_predictor, new_tables):
    stays, events = new_tables
    expected = timed_predictor.predict(stays, events=events)[TASK]
    is_last = ~stays["patient_id"].duplicated(keep="last")
    open_stays = stays.assign(discharged=stays["discharged"].mask(is_last)).drop(columns="died")
    early_events = events[(events["hours"] <= 24) | events["visit_id"].isin(stays["visit_id"][~is_last])]
    assert expected.notna().all()
    np.testing.assert_allclose(timed_predictor.predict(open_stays, events=early_events)[TASK], expected)
    single_stay = open_stays.head(1).drop(columns="discharged")
    assert timed_predictor.predict(single_stay, events=early_events)[TASK][0] == pytest.approx(expected[0])


def test_stay_without_a_score_has_a_reason(timed_predictor, new_tables):
    stays, events = new_tables
    stays.loc[0, "discharged"] = stays["admitted"][0] + pd.Timedelta(hours=20)
    stays.loc[3, ["admitted", "discharged"]] = [
        pd.Timestamp.now().floor("min") - pd.Timedelta(hours=3),
        pd.NaT,
    ]
    stays.loc[6, ["admitted", "discharged"]] = pd.NaT
    rows = timed_predictor.predict(stays, events=events[events["visit_id"] != stays["visit_id"][9]])
    assert rows.index[rows[TASK].isna()].tolist() == [0, 3, 6, 9]
    for index, text in {
        0: "it ended",
        3: "not reached",
        6: "history is unknown",
        9: "no known event",
    }.items():
        assert text in rows["reason"][index]
    assert "24 hours" in rows["reason"][0]


INCOMPLETE_INPUTS = {
    "it has no events": lambda stays, events: (stays, None),
    "no column for the predictors 'frailty'": lambda stays, events: (stays.drop(columns="frailty"), events),
    "'frailty' is empty": lambda stays, events: (stays.assign(frailty=None), events),
    "most values of 'ward'": lambda stays, events: (stays.assign(Ward="icu"), events),
    "most of its event codes": lambda stays, events: (stays, events.assign(code="x" + events["code"])),
    "or their units are unknown": lambda stays, events: (stays, events.drop(columns="unit")),
    "'lactate .mmol/L.' have another unit": lambda stays, events: (
        stays,
        events.assign(unit=events["unit"].mask(events["code"] == "lactate", "ratio")),
    ),
    "no stay has an event by": lambda stays, events: (stays, events.assign(hours=events["hours"] * 60)),
    "earlier stays are unknown": lambda stays, events: (stays.drop(columns="patient_id"), events),
    "give patient_id and admitted": lambda stays, events: (
        stays.drop(columns=["admitted", "discharged"]),
        events,
    ),
    "no stay has an earlier one": lambda stays, events: (
        stays.drop_duplicates("patient_id", keep="last"),
        events,
    ),
}


@pytest.mark.parametrize("message", INCOMPLETE_INPUTS)
def test_incomplete_input_is_scored_only_on_request(timed_predictor, new_tables, caplog, message):
    stays, events = INCOMPLETE_INPUTS[message](*new_tables)
    with pytest.raises(InputError, match=message):
        timed_predictor.predict(stays, events=events)
    assert timed_predictor.predict(stays, events=events, allow_missing_inputs=True)[TASK].notna().all()
    assert "metrics do not apply" in caplog.text


def test_letter_case_convertible_units_and_extra_codes_change_no_score(timed_predictor, new_tables):
    stays, events = new_tables
    expected = timed_predictor.predict(stays, events=events)[TASK]
    is_lactate = events["code"] == "lactate"
    events.loc[is_lactate, "value"] *= 9.008
    events.loc[is_lactate, "unit"] = "mg/dL"
    events = pd.concat(
        [events.assign(code=events["code"].str.upper() + suffix) for suffix in ("", "_a", "_b")]
    )
    rows = timed_predictor.predict(stays.assign(Ward=stays["Ward"].str.upper()), events=events)
    np.testing.assert_allclose(rows[TASK], expected, atol=1e-5)
    assert (rows["unseen_codes"] == 6).all()


def test_explanation_effects_agree_with_predict(timed_predictor, new_tables):
    stays, events = new_tables
    visit_id = stays["visit_id"][2]  # a second stay
    is_lactate = (events["code"] == "lactate") & events["visit_id"].isin(stays["visit_id"][1:3])
    events.loc[is_lactate, "value"] = 3.5
    inputs = timed_predictor.explain(stays, visit_id, events=events).inputs.set_index("label")
    assert (inputs.index[0], inputs["value"].iloc[0]) == ("lactate", "3.5")
    contributions = timed_predictor.explain(stays, visit_id, "boosting", events=events).inputs["log_odds"]
    assert contributions.idxmax() == 0 and contributions[0] > 0.5

    risk = timed_predictor.predict(stays, events=events)[TASK][2]
    typical_stays = stays.assign(frailty=float(inputs["reference"]["frailty"]))
    assert inputs["effect"]["frailty"] == pytest.approx(
        risk - timed_predictor.predict(typical_stays, events=events)[TASK][2], abs=1e-6
    )
    events.loc[is_lactate, "value"] = float(inputs["reference"]["lactate"])
    assert inputs["effect"]["lactate"] == pytest.approx(
        risk - timed_predictor.predict(stays, events=events)[TASK][2], abs=1e-6
    )


def test_commands_read_an_event_file(timed_model, new_tables, tmp_path, run_command):
    for table, name in zip(new_tables, ("stays.csv", "events.csv"), strict=True):
        table.to_csv(tmp_path / name, index=False)
    arguments = [tmp_path / "stays.csv", "--from", timed_model, "--events", tmp_path / "events.csv"]
    assert "heart_rate" in run_command("explain", *arguments, "--visit", "v1-0", "--top", 20)
    assert "part of the input" in run_command(
        "predict", *arguments, "--out", arguments[-1], "--force", exit_code=1
    )

    code = "import sys; from intellicare.cli import main; main(standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", code, "predict", *arguments, "--out", tmp_path / "scores.csv"]
    output = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path).stdout
    assert "Scored 60 of 60" in output
    assert not {"torch", "transformers", "umap", "matplotlib"} & set(output.split())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["events.csv", "scores.csv", "stays.csv"]


def test_model_directory_has_no_ids_paths_or_pinned_models(timed_model):
    manifest = json.loads((timed_model / "manifest.json").read_text())
    assert (manifest["format"], manifest["baselines"]) == (2, ["age_sex", "logistic", "boosting"])
    assert manifest["embedder"] is manifest["llm"]["revision"] is None
    content = b"".join(file.read_bytes() for file in timed_model.rglob("*.*"))
    assert not any(text in content for text in (b"v0-1", b"p0-1", b".csv"))
