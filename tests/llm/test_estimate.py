import importlib
import re

import pandas as pd
from click.testing import CliRunner

from intellicare.cli import main


def test_estimate_reports_truncation_and_detectable_gain(make_study, monkeypatch):
    artifacts = make_study({"llm.max_tokens": 2, "tasks": ["mortality", "readmission"]}) / "artifacts"
    (artifacts / "prompts").mkdir(parents=True)
    pd.DataFrame({"prompt": ["sepsis", "heart failure"]}).to_parquet(artifacts / "prompts/full.parquet")
    visits = {
        "split": ["test"] * 400 + ["train"] * 100,
        "mortality": [0] * 395 + [1] * 55 + [0] * 50,
        "readmission": [None] * 100 + [0, 1] * 200,
    }
    pd.DataFrame(visits).to_parquet(artifacts / "visits.parquet")
    monkeypatch.setattr(
        importlib.import_module("intellicare.cli.estimate"), "run_python", lambda *_, **__: None
    )
    output = CliRunner().invoke(main, ["estimate"], catch_exceptions=False).stdout
    assert re.search(r"Cut off +[1-9]\d+% of 8 sampled analyses reach llm.max_tokens \(2\)", output)
    assert re.search(r"mortality +none", output) and re.search(r"readmission +2\.\d to 5\.\d AUROC", output)
