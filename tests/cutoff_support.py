"""Helpers for the property that nothing after a sample's prediction time changes its inputs."""

import numpy as np
import pandas as pd
import pyarrow as pa

from intellicare import tables
from intellicare.ehr.prepare import prepare_for_scoring
from intellicare.features.cutoff import VisibleEvents
from intellicare.terminology.code_maps import CodeMaps

MAPS = CodeMaps.load(None)


def build_events(rows):
    """Return EVENTS batches from partial `rows`. Times are ISO strings; a date alone sets `timed` false."""
    rows = [
        {"code": "lab"}
        | row
        | ({"time": pd.Timestamp(row["time"]), "timed": len(row["time"]) > 10} if "time" in row else {})
        for row in rows
    ]
    return pa.Table.from_pylist(rows, tables.EVENTS).to_batches()


def read_visible_events(directory, visit_ids):
    return list_visible_events(VisibleEvents.open(directory), visit_ids)


def list_visible_events(events, visit_ids):
    """Return every visible event of `visit_ids` as a data frame, with code strings."""
    visit_ids = np.asarray(visit_ids)
    frames = [
        pd.DataFrame(
            {
                "visit_id": visit_ids[batch.rows[batch.sample]],
                "code": events.codes["code"].to_numpy()[batch.code],
            }
            | {name: getattr(batch, name) for name in ("hours_before", "value", "is_current")}
        )
        for batch in events.iterate_batches(visit_ids)
    ]
    return pd.concat(frames, ignore_index=True)


def prepare_inputs(stays, batches, data, directory):
    """Return the visits without outcomes and their visible events. The store is written to `directory`."""
    visits, _ = prepare_for_scoring(stays, data, MAPS, events=batches, events_directory=directory)
    return visits.drop_columns("los_days"), read_visible_events(directory, visits["visit_id"])


def perturb_future_events(stays, batches, visit_ids, hours, rng):
    """Return `batches` with events changed, removed and added after the prediction time of `visit_ids`.

    `visit_ids` are samples of different patients, and `hours` is `data.prediction_hours`. The times are
    computed here from `stays`, not by the code under test.
    """
    frame = stays.select(
        ["patient_id", "visit_id", "admitted", "discharged", "timed", "los_days"]
    ).to_pandas()
    frame = frame.set_index("visit_id", drop=False)
    is_dated = frame["admitted"].notna()
    frame["admitted"] = frame["admitted"].fillna(pd.Timestamp(0))
    ends = frame["discharged"].fillna(frame["admitted"] + pd.to_timedelta(frame["los_days"], "D"))
    frame["cutoff"] = (
        ends.mask(is_dated & ~frame["timed"].fillna(False).astype(bool), ends + pd.Timedelta(days=1))
        if hours is None
        else frame["admitted"] + pd.Timedelta(hours=hours)
    )
    samples = frame.loc[list(visit_ids)].dropna(subset="cutoff")
    events = pa.Table.from_batches(batches, tables.EVENTS).to_pandas()
    patients = events["patient_id"].fillna(events["visit_id"].map(frame["patient_id"]))
    times = events["time"].fillna(
        events["visit_id"].map(frame["admitted"]) + pd.to_timedelta(events["hours"], "h")
    )
    is_future = times > samples.set_index("patient_id")["cutoff"].reindex(patients).to_numpy()
    events.loc[is_future, "value"] = rng.normal(size=is_future.sum())
    events = events[~(is_future & (rng.random(len(events)) < 0.3))]

    times = samples["cutoff"] + pd.to_timedelta(rng.choice([1, 60, 86_400], len(samples)), "s")
    added = pd.DataFrame(
        {
            "patient_id": samples["patient_id"],
            "visit_id": samples["visit_id"].mask(is_dated[samples.index] & (rng.random(len(samples)) < 0.5)),
            "time": times.where(is_dated[samples.index]),
            "timed": True,
            "hours": (times - samples["admitted"]) / pd.Timedelta(hours=1),
            "code": rng.choice([*events["code"].dropna().unique(), "future"], len(samples)),
            "value": 1e6,
        }
    )
    events = pd.concat([events, added], ignore_index=True).sample(frac=1, random_state=rng)
    return tables.cast_to_schema(events, tables.EVENTS).to_batches(1000)


def assert_future_is_invisible(stays, batches, data, directory, seed=0, compute_outputs=None):
    """Assert that perturbing later events changes no input of one random sample per patient.

    `compute_outputs(visits, events)` may return a data frame of further outputs, such as predictions.
    """
    rng, batches = np.random.default_rng(seed), list(batches)
    visits, expected = prepare_inputs(stays, batches, data, directory / "original")
    candidates = visits.select(["patient_id", "visit_id"]).to_pandas()
    if data.prediction_hours is None:  # a merged episode ends after its first stay
        is_merged = ~stays["visit_id"].to_pandas().isin(candidates["visit_id"])
        candidates = candidates[~candidates["patient_id"].isin(stays["patient_id"].to_pandas()[is_merged])]
    visit_ids = candidates.sample(frac=1, random_state=rng).drop_duplicates("patient_id")["visit_id"]
    perturbed = perturb_future_events(stays, batches, visit_ids, data.prediction_hours, rng)
    actual_visits, actual = prepare_inputs(stays, perturbed, data, directory / "perturbed")
    assert actual_visits == visits
    expected, actual = (
        frame[frame["visit_id"].isin(visit_ids)].reset_index(drop=True) for frame in (expected, actual)
    )
    assert len(expected)
    pd.testing.assert_frame_equal(actual, expected)
    if compute_outputs:
        samples = (
            visits.to_pandas().assign(los_days=np.nan).loc[lambda rows: rows["visit_id"].isin(visit_ids)]
        )
        pd.testing.assert_frame_equal(
            *(
                compute_outputs(samples, VisibleEvents.open(directory / name))
                for name in ("original", "perturbed")
            )
        )
