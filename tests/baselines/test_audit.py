"""Test that the leakage audit finds planted leaks, and nothing in ordinary data."""

import numpy as np
import pandas as pd
import pytest
import support
from scipy import special

from intellicare import tables
from intellicare.baselines.audit import audit_inputs, remove_inputs
from intellicare.baselines.end_of_life import is_end_of_life
from intellicare.evaluation.importance import mask_audit
from intellicare.features.cutoff import VisibleEvents
from intellicare.features.model import FeatureModel

STAY_COUNT, TASK = 2000, "hospital_mortality"


def simulate_visits(seed=0):
    """Return stays with a strong but ordinary score, 200 codes that depend on it, and a noise category."""
    rng = np.random.default_rng(seed)
    score = rng.normal(size=STAY_COUNT)
    has_code = rng.random((STAY_COUNT, 200)) < special.expit(score[:, None] * rng.normal(0, 0.7, 200) - 4)
    columns = {
        "visit_id": np.arange(STAY_COUNT).astype(str),
        "patient_id": np.arange(STAY_COUNT).astype(str),
        "split": np.resize(["train", "train", "train", "test"], STAY_COUNT),
        "age": rng.uniform(18, 90, STAY_COUNT),
        "sex": rng.choice(["male", "female"], STAY_COUNT),
        TASK: (rng.random(STAY_COUNT) < special.expit(2 * score - 2.5)).astype(int),
        "feature:score": score,
        "feature:ward": rng.choice(list("abcdefgh"), STAY_COUNT),
    }
    columns |= {
        name: [[]] * STAY_COUNT for name in (*tables.CODE_KINDS, *tables.GROUP_COLUMNS, *tables.TITLE_COLUMNS)
    }
    codes = [[f"NAME:code {index}" for index in np.flatnonzero(row)] for row in has_code]
    return pd.DataFrame(columns | {"conditions": codes, "condition_titles": codes})


def add_code(visits, code, mask):
    for column, item in (("conditions", code), ("condition_titles", "title"), ("condition_groups", "group")):
        visits[column] = [
            [*items, item] if has_code else items
            for items, has_code in zip(visits[column], mask, strict=True)
        ]


def compute_features(visits, events=None):
    events = events or VisibleEvents.empty()
    return FeatureModel.fit(visits, events, support.make_params().features).transform(visits, events)


def find_reasons(visits, task=TASK):
    return {row["input"]: row["reason"] for row in audit_inputs(visits, task, compute_features(visits))}


@pytest.mark.parametrize("seed", range(8))
def test_audit_lists_nothing_in_ordinary_data(seed):
    visits = simulate_visits(seed)
    add_code(visits, "ICD9CM:V667", visits.index % 30 == 0)  # palliative care, unrelated to this label
    assert find_reasons(visits) == {}


def test_audit_finds_each_kind_of_leak():
    visits, rng = simulate_visits(), np.random.default_rng(1)
    died = visits[TASK] == 1
    add_code(visits, "ICD10CM:Z515", rng.random(STAY_COUNT) < np.where(died, 0.25, 0.03))
    add_code(visits, "NAME:last offices", died & (rng.random(STAY_COUNT) < 0.3))
    visits["feature:dnr"] = np.where(rng.random(STAY_COUNT) < np.where(died, 0.2, 0.03), "yes", "no")
    visits["feature:days_survived"] = rng.normal(size=STAY_COUNT) - 4 * died
    visits["feature:hour_of_death"] = np.where(died, rng.integers(24, size=STAY_COUNT), np.nan)
    visits["feature:destination"] = np.where(~died & (rng.random(STAY_COUNT) < 0.4), "home", "other")
    assert find_reasons(visits) == {
        "ICD10CM:Z515": "end_of_life",
        "feature:dnr=yes": "end_of_life",
        "NAME:last offices": "nearly_all_events",
        "feature:days_survived": "discrimination",
        "feature:hour_of_death": "nearly_all_events",
        "feature:destination=home": "nearly_no_events",
    }


def test_audit_reads_only_training_labels():
    visits = simulate_visits()
    visits["feature:leak"] = visits[TASK].where(visits["split"] == "test", visits.index % 2)
    assert find_reasons(visits) == {}


def test_audit_finds_length_of_stay_among_predictors():
    visits = simulate_visits()
    visits["los"] = visits["feature:days"] = np.random.default_rng(0).integers(10, size=STAY_COUNT)
    assert find_reasons(visits, "los") == {"feature:days": "discrimination"}


def test_remove_inputs_drops_code_group_and_all_categories():
    visits = simulate_visits().assign(condition_groups=[["common"]] * STAY_COUNT)
    original = visits.copy()
    add_code(visits, "ICD9CM:4275", visits.index < 50)
    actual, features = remove_inputs(visits, compute_features(visits), {"ICD9CM:4275", "feature:ward=a"})
    for column in ("conditions", "condition_groups"):
        assert actual[column].tolist() == original[column].tolist()
    assert features.names == ["feature:score"]
    np.testing.assert_allclose(features.values[:, 0], visits["feature:score"], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "label", "expected"),
    [
        ("ICD9CM:V4986", "", True),
        ("ICD10CM:I469", "", True),
        ("ICD9PROC:9960", "", True),
        ("feature:code_status=dnr", "code_status = dnr", True),
        ("50001", "Discharged to Hospice", True),
        ("ICD9CM:V1253", "sudden cardiac arrest", False),
        ("NAME:history of cardiac arrest", "", False),
        ("NAME:fluid resuscitation", "", False),
    ],
)
def test_is_end_of_life(name, label, expected):
    assert is_end_of_life(name, label) is expected


@pytest.mark.parametrize("is_one_patient", [True, False])
def test_input_of_one_patient_with_many_stays_is_not_published(is_one_patient):
    visits, has_input = simulate_visits(), np.arange(STAY_COUNT) < 60
    visits.loc[has_input, TASK] = 1
    if is_one_patient:
        visits.loc[has_input, "patient_id"] = "0"
    add_code(visits, "NAME:secret code", has_input)
    visits["feature:contact"] = np.where(has_input, "secret value", "other")
    events = VisibleEvents.from_frame(
        visits[has_input][["visit_id"]].assign(code="secret event", hours_before=1)
    )
    findings = audit_inputs(visits, TASK, compute_features(visits, events))
    assert len(findings) == 3
    published = mask_audit(findings, visits.query("split == 'train'")[TASK].to_numpy(), 11)
    assert sum("secret" in str(entry) for entry in published) == (0 if is_one_patient else 3)
