"""Helpers that several test files share."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from intellicare import config, tables
from intellicare.config_base import DEFAULTS_FILE

ROOT = Path(__file__).resolve().parents[1]
DEVICE = os.environ.get("INTELLICARE_TEST_DEVICE", "cpu")  # for training and generation in tests


def load_param_values(overrides=None, file=DEFAULTS_FILE):
    """Return the parameter values in `file` with `overrides` such as {"llm.samples": 0} applied."""
    values = yaml.load(file.read_text(), yaml.CSafeLoader)
    for key, value in (overrides or {}).items():
        *sections, name = key.split(".")
        section = values
        for part in sections:
            section = section[part]
        section[name] = str(value) if isinstance(value, Path) else value
    return values


def make_params(overrides=None):
    return config.parse_params(load_param_values(overrides))


def require_open_data(name):
    """Return the path of open data `name` ("ehr/mimic-iv-demo-2.2"), or skip the test if unavailable."""
    if not os.environ.get("INTELLICARE_TEST_DATA"):
        pytest.skip("INTELLICARE_TEST_DATA is not set to the open data directory")
    return Path(os.environ["INTELLICARE_TEST_DATA"]).resolve() / name


def make_clustered_visits(stay_count=600, seed=0):
    """Return visits in four code clusters. Condition 0 predicts `mortality`; the cluster predicts `los`."""
    rng = np.random.default_rng(seed)
    rows = []
    for index in range(stay_count):
        patient, cluster, has_risk_condition = index // 2, rng.integers(4), rng.random() < 0.3
        row = {
            "patient_id": f"p{patient}",
            "visit_id": f"v{index}",
            "split": ("train", "train", "train", "valid", "test")[patient % 5],
            "fold": patient // 5 % tables.FOLD_COUNT,
            "day": index % 2 * 40.0,
            "age": float(rng.integers(18, 91)),
            "sex": str(rng.choice(["male", "female"])),
            "los_days": float(2 * cluster + rng.integers(2)),
            "mortality": int(rng.random() < (0.9 if has_risk_condition else 0.05)),
            "readmission": int(rng.random() < 0.3) if index % 7 else None,
        }
        row["los"] = int(row["los_days"])
        columns = zip(tables.CODE_KINDS, tables.GROUP_COLUMNS, tables.TITLE_COLUMNS, strict=True)
        for kind, group_column, title_column in columns:
            code_numbers = sorted(2 + 12 * cluster + rng.choice(12, rng.integers(1, 6), replace=False))
            code_numbers = [0, *code_numbers] if has_risk_condition and kind == "conditions" else code_numbers
            row[kind] = [f"NAME:{kind} {number}" for number in code_numbers]
            row[group_column] = sorted({f"NAME:{kind} group {number // 2}" for number in code_numbers})
            row[title_column] = [f"{kind} {number}" for number in code_numbers]
        rows.append(row)
    return tables.cast_to_schema(pd.DataFrame(rows), tables.VISITS).to_pandas()
