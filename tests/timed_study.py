"""A small synthetic study with timed events and no codes, trained in process by the real stages."""

import contextlib
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import support
import yaml

from intellicare import config

OVERRIDES = {
    "data.source": "table",
    "data.path": "stays.csv",
    "data.events": "events.csv",
    "data.features": ["frailty", "Ward"],
    "data.prediction_time": 24,
    "data.filter": "age >= 25",
    "tasks": ["hospital_mortality"],
    "encoders": [],
    "prompts": [],
    "cohorts.outcomes": ["hospital_mortality"],
    "cohorts.components": 4,
    "features.window_hours": [],
    "features.statistics": ["count", "recency", "last", "mean"],
    "baselines.models": ["age_sex", "logistic", "boosting"],
    "baselines.penalties": [10],
    "baselines.max_rounds": 40,
    "baselines.search.num_leaves": [4],
    "baselines.search.min_data_in_leaf": [10],
    "baselines.search.extra_trees": [False],
    "llm.model": "/absent/language-model",
    "embed.model": "/absent/embedder",
    "evaluation.replicates": 100,
    "evaluation.subgroups": ["site"],
}


def make_tables(stay_count, seed, log_odds_shift=0.0, lactate_scale=1.0):
    """Return a visit table and an event table. Lactate and frailty raise the risk of death."""
    rng = np.random.default_rng(seed)
    indices = np.arange(stay_count)
    severity, frailty = rng.normal(size=stay_count), rng.integers(1, 10, stay_count)
    admitted = pd.Timestamp("2020-01-01 08:30") + pd.to_timedelta(indices % 3 // 2 * 200 + indices % 90, "D")
    stays = pd.DataFrame(
        {
            "patient_id": [f"p{seed}-{index - index % 3 // 2}" for index in indices],
            "visit_id": [f"v{seed}-{index}" for index in indices],
            "age": rng.integers(18, 90, stay_count),
            "sex": rng.choice(["F", "M"], stay_count),
            "admitted": admitted,
            "discharged": admitted + pd.to_timedelta(rng.integers(30, 200, stay_count), "h"),
            "died": (2 * severity + 0.3 * frailty - 3 + log_odds_shift + rng.logistic(size=stay_count) > 0)
            * 1,
            "frailty": frailty,
            "Ward": rng.choice(["Medical", "Surgical"], stay_count),
            "site": rng.choice(["north", "south"], stay_count),
        }
    )
    levels = {
        ("lactate", "mmol/L"): 1.5 * lactate_scale * np.exp(0.4 * severity),
        ("sodium", "mmol/L"): rng.normal(140, 3, stay_count),
        ("heart_rate", "/min"): rng.normal(80, 10, stay_count),
    }
    events = pd.concat(
        [
            stays[["visit_id"]].assign(
                hours=hours, code=code, value=(values * rng.normal(1, 0.02, stay_count)).round(2), unit=unit
            )
            for (code, unit), values in levels.items()
            for hours in (2, 20, 28)
        ],
        ignore_index=True,
    )
    return stays, events


def run_stages(root, overrides, commands):
    """Write params.yaml to `root` and call the `main` of each (stage, *arguments) there."""
    (root / "params.yaml").write_text(yaml.safe_dump(support.load_param_values(overrides)))
    sys.path.insert(0, str(support.ROOT / "stages"))
    try:
        with contextlib.chdir(root):
            for stage, *arguments in commands:
                module = runpy.run_path(str(support.ROOT / "stages" / f"{stage}.py"))
                load = module["Config"].load if "Config" in module else config.load_params
                module["main"](load(Path("params.yaml"), root), *arguments)
    finally:
        sys.path.remove(str(support.ROOT / "stages"))


def train_study(root, overrides=OVERRIDES):
    """Train on the tables of seed 0, and return the model directory."""
    for table, name in zip(make_tables(900, 0), ("stays.csv", "events.csv"), strict=True):
        table.to_csv(root / name, index=False)
    commands = [[stage] for stage in ("preprocess", "features", "cohorts", "titles")]
    commands += [[stage, task] for task in overrides["tasks"] for stage in ("baselines", "stack")]
    run_stages(root, overrides, [*commands, ["evaluate"], ["bundle"]])
    return root / "artifacts/model"
