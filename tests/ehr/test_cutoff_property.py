"""For every source, nothing after a stay's prediction time changes its features, prompts or predictions.

Each case fits the models on a study and applies them to a copy of its files. In the copy, the records of the
target stays differ only after their prediction time, and those of the control stays differ before it.
"""

import types

import cutoff_support
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import support
import torch
from source_files import LABEL_HOURS, WRITERS
from source_support import read_events, read_stays

from intellicare import tables
from intellicare.baselines.fit import fit_baselines
from intellicare.cohorts.fitting import fit_and_describe
from intellicare.ehr.prepare import prepare_samples, read_source_events
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.model import FeatureModel
from intellicare.models.encoder import train_encoder
from intellicare.models.targets import Targets
from intellicare.prompts.build import build_prompts
from intellicare.registry.sources import SOURCES

TASK, PATIENT_COUNT, CONTROL_COUNT = "hospital_mortality", 70, 15
DIAGNOSES = ["4280", "4019", "5849", "25000", "42731", "5990"]
PARAMS = support.make_params(
    {"split.train": 0.6, "split.valid": 0.2, "split.test": 0.2, "features.min_stays": 2}
    | {"cohorts.dimensions": 2, "baselines.models": ["logistic", "boosting"], "baselines.penalties": [1]}
    | {"baselines.max_rounds": 5, "baselines.learning_rate": 0.5, "baselines.search.num_leaves": [4]}
    | {"baselines.search.min_data_in_leaf": [2], "baselines.search.extra_trees": [False]}
    | {"encoder.embedding": 4, "encoder.width": 8, "encoder.epochs": 1, "encoder.series_bins": 2}
)
TOKENIZER = types.SimpleNamespace(max_prompt_tokens=10**6, count_tokens=lambda texts: list(map(len, texts)))


def sample_minutes(rng, low, high, count):
    return pd.to_timedelta(rng.integers(low, high, count), "min")


def sample_study(rng):
    """Return the stays and labs of `source_files`. A third of the patients have two stays."""
    patients = np.append(np.arange(0, PATIENT_COUNT, 3), np.arange(PATIENT_COUNT)) + 1
    stays = pd.DataFrame({"patient": patients, "visit": np.arange(len(patients)) + 1001, "age": 70})
    is_last = ~stays.patient.duplicated(keep="last")
    stays["admitted"] = pd.Timestamp(2020, 1, 1, 8) + pd.to_timedelta(patients % 9 + 20 * is_last, "D")
    stays["discharged"] = stays.admitted + sample_minutes(rng, 3000, 3600, len(stays))
    stays["died"] = (is_last & (rng.random(len(stays)) < 0.5)).astype(int)
    stays["diagnosis"] = rng.choice(DIAGNOSES, len(stays))
    labs = stays.loc[stays.index.repeat(8)].reset_index(drop=True)
    labs["item"] = 1 + labs.index % 2
    labs["time"] = labs.admitted + sample_minutes(rng, 130, 900, len(labs))
    labs["time"] += pd.to_timedelta((labs.index % 8 >= 4).astype(int), "D")
    labs["value"] = (5 + 4 * labs.died + rng.normal(size=len(labs))).round(2)
    labs["visit"] = labs.visit.astype("Int64").mask(rng.random(len(labs)) < 0.2)
    return stays, labs[["patient", "visit", "time", "item", "value"]]


def perturb_future(stays, labs, targets, hours, rng):
    """Change, remove and add labs and stays after the prediction time of `targets`, one stay per patient."""
    cutoffs = targets.discharged if hours == "discharge" else targets.admitted + pd.Timedelta(hours=hours)
    cutoff_by_patient = cutoffs.set_axis(targets.patient)
    is_future = labs.time > labs.patient.map(cutoff_by_patient)
    labs = labs.assign(value=labs.value.mask(is_future, 14 - labs.value))
    labs = labs[~(is_future & (rng.random(len(labs)) < 0.3))]
    added_labs = [
        targets[["patient", "visit"]]
        .astype({"visit": "Int64"})
        .assign(time=cutoffs + pd.Timedelta(minutes=minutes), item=item, value=99.0)
        for minutes, item in ((1, 1), (1, 3), (90, 2), (2000, 1))
    ]
    added_labs[1]["visit"] = added_labs[1].visit.mask(rng.random(len(targets)) < 0.5)
    added_labs.append(added_labs[0].assign(visit=pd.array([None] * len(targets), "Int64")))

    stays, targets = stays[~(stays.admitted > stays.patient.map(cutoff_by_patient))], targets.copy()
    if hours != "discharge":
        targets["discharged"] += pd.Timedelta(hours=25)
        targets["died"], targets["diagnosis"] = 1 - targets.died, rng.choice(DIAGNOSES, len(targets))
    readmissions = targets[(targets.died == 0) & (rng.random(len(targets)) < 0.5)].copy()
    readmissions[["admitted", "discharged"]] += pd.Timedelta(days=6)
    readmissions["visit"] += 1000
    stays = pd.concat([stays[~stays.visit.isin(targets.visit)], targets, readmissions], ignore_index=True)
    labs = pd.concat([labs, *added_labs], ignore_index=True)
    labs = labs[labs.visit.isna() | labs.visit.isin(stays.visit)]
    return stays, labs.sample(frac=1, random_state=rng)


def prepare_study(stays, batches, data, directory):
    visits, *_ = prepare_samples(
        stays, data, PARAMS.split, cutoff_support.MAPS, events=batches, events_directory=directory
    )
    return visits.to_pandas(), VisibleEvents.open(directory)


def fit_models(visits, events):
    """Return a function that computes every output of the fitted models, as a text for each stay."""
    feature_model = FeatureModel.fit(visits, events, PARAMS.features)
    features = feature_model.transform(visits, events)
    cohorts, positions, _ = fit_and_describe(visits, PARAMS.cohorts, features)
    baselines, _ = fit_baselines(visits, TASK, cohorts, positions, None, features, PARAMS.baselines)
    targets, device = Targets.from_visits(visits, TASK), torch.device("cpu")
    encoder, _ = train_encoder("gru", visits, targets, PARAMS.encoder, 0, device, None, events)

    def compute_outputs(study, visit_ids):
        visits, events = study
        visits = visits.iloc[pd.Index(visits.visit_id).get_indexer(visit_ids)].reset_index(drop=True)
        assert visits.visit_id.tolist() == list(visit_ids)
        features = feature_model.transform(visits, events)
        lines = cohorts.describe(visits, features)
        visible = cutoff_support.list_visible_events(events, visit_ids)
        outputs = {
            "events": [visible[visible.visit_id == visit_id].values for visit_id in visit_ids],
            "features": features.values,
            "cohorts": [lines[lines.visit_id == visit_id].values for visit_id in visit_ids],
            "gru": encoder.encode(visits, events)[1],
            **{name: model.predict(visits, cohorts, None, features) for name, model in baselines.items()},
        }
        return {name: [str(row.tolist()) for row in rows] for name, rows in outputs.items()} | {
            name: build_prompts(visits, lines, name, TOKENIZER, events)["prompt"].tolist()
            for name in ("full", "longitudinal")
        }

    return compute_outputs


def find_changed_outputs(original, perturbed, *visit_id_lists):
    compute_outputs = fit_models(*original)
    for visit_ids in visit_id_lists:
        expected, actual = (compute_outputs(study, visit_ids) for study in (original, perturbed))
        yield {name for name in expected if actual[name] != expected[name]}


MEASUREMENT_OUTPUTS = {"events", "features", "longitudinal", "logistic", "boosting", "gru"}
CASES = [(name, hours) for name in WRITERS for hours in (LABEL_HOURS, "discharge")]
CASES.remove(("meds_labels", "discharge"))  # the label file sets the prediction time


def test_every_source_has_a_case():
    assert {*WRITERS, "synthetic"} >= SOURCES.keys()


@pytest.mark.slow
@pytest.mark.parametrize(("source", "hours"), CASES)
def test_future_records_change_no_output(source, hours, build_config, tmp_path):
    rng = np.random.default_rng(CASES.index((source, hours)))
    stays, labs = sample_study(rng)
    is_control = stays.patient <= CONTROL_COUNT
    targets = stays[~is_control].sample(frac=1, random_state=rng).drop_duplicates("patient")
    changed_stays, changed_labs = perturb_future(stays, labs, targets, hours, rng)
    changed_labs["value"] = changed_labs.value.where(
        changed_labs.patient > CONTROL_COUNT, 14 - changed_labs.value
    )
    changed_stays.loc[changed_stays.patient <= CONTROL_COUNT, "diagnosis"] = DIAGNOSES[0]

    studies = []
    for name, records in {"original": (stays, labs), "perturbed": (changed_stays, changed_labs)}.items():
        (tmp_path / name).mkdir()
        data = build_config(**{"prediction_time": hours} | WRITERS[source](*records, tmp_path / name))
        studies.append(
            prepare_study(read_stays(data), read_source_events(data), data, tmp_path / f"{name}.e")
        )
    visit_id_lists = (rows.visit.astype(str).tolist() for rows in (targets, stays[is_control]))
    changed_by_future, changed_by_past = find_changed_outputs(*studies, *visit_id_lists)
    assert changed_by_future == set()
    assert changed_by_past == MEASUREMENT_OUTPUTS | {"cohorts", "full"}


@pytest.mark.slow
@pytest.mark.parametrize("hours", [24, "discharge"])
def test_future_synthetic_events_change_no_output(hours, build_config, tmp_path):
    rng, data = np.random.default_rng(0), build_config(synthetic_stays=300, prediction_time=hours)
    stays, batches = read_stays(data), list(read_source_events(data))
    original = prepare_study(stays, batches, data, tmp_path / "original")
    visits, all_stays = original[0], stays.select(["patient_id", "visit_id"]).to_pandas()
    merged_patients = all_stays.patient_id[~all_stays.visit_id.isin(visits.visit_id)]
    samples = visits[~visits.patient_id.isin(merged_patients)].sample(frac=1, random_state=rng)
    visit_ids = samples.drop_duplicates("patient_id").visit_id.tolist()
    target_ids, control_ids = visit_ids[::2], visit_ids[1::2]
    batches = cutoff_support.perturb_future_events(stays, batches, target_ids, data.prediction_hours, rng)
    for index, batch in enumerate(batches):
        is_control = pc.is_in(batch["visit_id"], pa.array(control_ids))
        values = pc.if_else(is_control, pc.multiply(batch["value"], 3), batch["value"])
        batches[index] = batch.set_column(batch.schema.get_field_index("value"), "value", values)
    perturbed = prepare_study(stays, batches, data, tmp_path / "perturbed")
    changed_by_future, changed_by_past = find_changed_outputs(original, perturbed, target_ids, control_ids)
    assert changed_by_future == set()
    assert changed_by_past >= MEASUREMENT_OUTPUTS


@pytest.mark.parametrize("hours", [24, "discharge"])
@pytest.mark.parametrize("is_timed", [True, False])
def test_truncation_at_prediction_time_changes_no_input(is_timed, hours, build_config, tmp_path):
    """The inputs of a study's sample equal those of an extract that was made at its prediction time."""
    rng, data = np.random.default_rng(1), build_config(synthetic_stays=200, prediction_time=hours)
    stays, events = read_stays(data).to_pandas(), read_events(data).to_pandas()
    if not is_timed:
        stays = stays.assign(admitted=stays.admitted.dt.floor("D"), discharged=stays.discharged.dt.floor("D"))
        stays["timed"] = False
    last_discharges = stays.groupby("patient_id").discharged.transform("max")
    stays[tables.DEATH_DATE_COLUMN] = (last_discharges + pd.Timedelta(days=3)).where(stays.age > 60)
    events["patient_id"] = events.visit_id.map(stays.set_index("visit_id").patient_id)

    def prepare_inputs(stays, events, name):
        batches = tables.cast_to_schema(events, tables.EVENTS).to_batches()
        stays = tables.cast_to_schema(stays, tables.STAYS)
        return cutoff_support.prepare_inputs(stays, batches, data, tmp_path / name)

    expected = prepare_inputs(stays, events, "complete")
    is_sample = stays.visit_id.isin(expected[0]["visit_id"].to_pylist())
    candidates = stays[is_sample.groupby(stays.patient_id).transform("all")]  # no merged stays
    targets = (
        candidates.sample(frac=1, random_state=rng).drop_duplicates("patient_id").set_index("patient_id")
    )
    ends = targets.discharged + pd.Timedelta(seconds=0 if is_timed else 86_399)
    cutoffs = ends if hours == "discharge" else targets.admitted + pd.Timedelta(hours=hours)
    assert (candidates.admitted > candidates.patient_id.map(cutoffs)).sum() > 10

    stays = stays[stays.admitted <= stays.patient_id.map(cutoffs)].drop(columns=tables.DEATH_DATE_COLUMN)
    is_unfinished = stays.visit_id.isin([] if hours == "discharge" else targets.visit_id)
    stays["discharged"], stays["died"] = stays.discharged.mask(is_unfinished), stays.died & ~is_unfinished
    for name in (*tables.CODE_KINDS, *tables.TITLE_COLUMNS):
        stays[name] = [
            [] if is_hidden else codes for codes, is_hidden in zip(stays[name], is_unfinished, strict=True)
        ]
    visits, visible = prepare_inputs(
        stays, events[events.time <= events.patient_id.map(cutoffs)], "truncated"
    )

    is_target = pc.field("visit_id").isin(targets.visit_id.tolist())
    assert visits.filter(is_target).to_pylist() == expected[0].filter(is_target).to_pylist()
    assert visits.filter(is_target).num_rows == len(targets)
    pd.testing.assert_frame_equal(
        *(
            frame[frame.visit_id.isin(targets.visit_id)].reset_index(drop=True)
            for frame in (visible, expected[1])
        )
    )
