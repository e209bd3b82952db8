import pandas as pd
import pytest
import support

from intellicare import tables
from intellicare.cohorts.fitting import fit_and_describe
from intellicare.errors import InputError
from intellicare.llm.tokens import PromptTokenizer
from intellicare.prompts.build import build_prompts

COHORT = {
    "visit_id": "v",
    "cohort": 3,
    "probability": 0.9,
    "age": 71.2,
    "male": 0.5,
    "conditions": 4.0,
    "procedures": 1.5,
    "medications": 6.0,
    "los": 5.25,
    "mortality": 0.123,
}


def build_prompt_row(variant="full", context=None, **columns):
    visit = {
        "visit_id": "v",
        "age": 90.0,
        "sex": "female",
        "condition_titles": ["Heart failure", "Gout"],
        "procedure_titles": [],
        "medication_titles": ["Heparin", "heparin"],
    }
    tokenizer = PromptTokenizer(support.make_params({"llm.context": context, "llm.max_tokens": 50}).llm)
    visits = pd.DataFrame([visit | columns]).astype({"sex": "str"})  # as read from a file: missing is NaN
    return build_prompts(visits, pd.DataFrame([COHORT]), variant, tokenizer).iloc[0]


def test_prompt_formats_record():
    assert build_prompt_row()["prompt"].splitlines()[:4] == [
        "Hospital patient: female, aged over 89.",
        "Conditions (2): Heart failure; Gout.",
        "Procedures (0): none.",
        "Medications (1): heparin.",
    ]
    assert "sex unknown, age unknown" in build_prompt_row(age=float("nan"), sex=None)["prompt"]


@pytest.mark.parametrize(
    ("variant", "expected_sections"),
    [("full", "rcst"), ("no_cohort", "rst"), ("no_task", "rs"), ("cohort_only", "c")],
)
def test_variant_selects_prompt_sections(variant, expected_sections):
    markers = {"r": "Gout", "c": "death during the next admission 12.3%", "s": "summary", "t": "Then judge"}
    text = build_prompt_row(variant)["prompt"]
    assert "".join(section for section, marker in markers.items() if marker in text) == expected_sections


def test_truncation_removes_medications_before_other_titles():
    title_lists = {titles: [f"{titles[:4]}{index}" for index in range(60)] for titles in tables.TITLE_COLUMNS}
    complete = build_prompt_row(**title_lists)
    assert not complete["shortened"]

    exact_fit = build_prompt_row(context=int(complete["tokens"]) + 50, **title_lists)
    assert exact_fit["prompt"] == complete["prompt"]

    truncated = build_prompt_row(context=int(complete["tokens"]), **title_lists)
    assert truncated["shortened"] and complete["tokens"] - 60 < truncated["tokens"] <= complete["tokens"] - 50
    assert all(title in truncated["prompt"] for title in ("cond59", "proc59", "medi0"))
    assert "medi59" not in truncated["prompt"]

    heavily_truncated = build_prompt_row(context=400, **title_lists)
    assert heavily_truncated["tokens"] <= 350
    assert all(
        text in heavily_truncated["prompt"]
        for text in ("cond0", "proc0", "60 not shown", "12.3%", "Then judge")
    )
    assert "cond59" not in heavily_truncated["prompt"]


def test_too_small_context_error_names_max_tokens():
    with pytest.raises(InputError, match=r"llm\.max_tokens"):
        build_prompt_row(context=80)


def build_all_prompts(visits):
    params = support.make_params()
    _, _, descriptions = fit_and_describe(visits, params.cohorts)
    return build_prompts(visits, descriptions, "full", PromptTokenizer(params.llm))["prompt"]


def test_prompts_do_not_leak_labels():
    visits = support.make_clustered_visits(300)
    before = build_all_prompts(visits)

    def build_relabelled_prompts(rows):
        changed = visits.copy()
        changed.loc[rows, ["mortality", "readmission"]] = 1 - visits.loc[rows, ["mortality", "readmission"]]
        changed.loc[rows, ["los", "los_days"]] = 9, 40.0
        return build_all_prompts(changed)

    assert build_relabelled_prompts(visits["split"] != "train").equals(before)
    is_patient = visits["patient_id"] == "p0"
    after = build_relabelled_prompts(is_patient)
    assert after[is_patient].equals(before[is_patient])
    assert not after[~is_patient].equals(before[~is_patient])


def test_positive_only_outcome_is_omitted():
    visits = support.make_clustered_visits(60)
    prompts = build_all_prompts(visits.assign(mortality=visits["mortality"].where(visits["mortality"] == 1)))
    assert prompts.str.contains("readmission").all()
    assert not prompts.str.contains("next admission").any()
