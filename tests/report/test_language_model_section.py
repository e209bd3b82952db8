import pandas as pd
import pytest
import support

from intellicare.evaluation.writer import StudyMetrics
from intellicare.report import llm_sections
from intellicare.report.study import Study

USAGE = {"prompt_tokens": 900, "shortened": 0, "analyses": 40, "generated_tokens": 2000, "cut_short": 0}


def make_study(models=None, **fields):
    params = support.make_params()
    values = {"models": {"los": models}, "plots": {"sweep": pd.DataFrame({"analyses": []})}}
    metrics = StudyMetrics(**dict.fromkeys(StudyMetrics._fields) | values)
    return Study(metrics, params.evaluation, {}, params, **fields)


def test_ablation_table_lists_the_variants_of_further_prompts():
    aurocs = {"gru": 0.7, "gru+longitudinal": 0.74, "gru+brief": 0.71, "gru+intellicare": 0.72, "gru+k1": 0.7}
    [table] = llm_sections._build_ablation_blocks(
        make_study(
            {
                name: {"auroc": auroc, "auroc_low": 0.6912, "auroc_high": 0.75}
                for name, auroc in aurocs.items()
            }
        )
    )
    assert [(row[0].text, row[1].text) for row in table.rows] == [
        ("gru", "70.0"),
        ("gru+intellicare", "72.0"),
        ("gru+longitudinal", "74.0"),
        ("gru+brief", "71.0"),
    ]
    assert table.rows[-1][0].detail == "analyses of the prompt brief"


@pytest.mark.parametrize(
    ("times", "sentence", "cells"),
    [
        ([(3900, False), (75.2, False)], "Generation took 1 h 6 min.", ["1 h 5 min", "1 min 15 s"]),
        ([(42, True), (0.2, False)], "Generation took about 42 s.", ["about 42 s", "under 1 s"]),
        ([(600, False)], "excluding brief, for which no time was recorded.", ["10 min 0 s", "not recorded"]),
        ([], "No generation time was recorded.", ["not recorded"] * 2),
    ],
)
def test_generation_time_is_given_or_reported_as_missing(times, sentence, cells):
    usage = dict.fromkeys(["full", "brief"], USAGE)
    generation_times = {
        name: {"seconds": seconds, "is_scaled": is_scaled}
        for name, (seconds, is_scaled) in zip(usage, times, strict=False)
    }
    study = make_study(usage=usage, generation_times=generation_times)
    assert llm_sections.describe_generation(study).endswith(sentence)
    assert [row[-1] for row in llm_sections._build_usage_table(study).rows] == cells
