"""The report of a study with predictors, comparators and subgroups, and no codes, encoders or prompts."""

import numpy as np
import pandas as pd
import pytest
import support
from evaluation.synthetic_study import make_counts, simulate_predictions

from intellicare import tables
from intellicare.evaluation.study import TaskInputs, evaluate_study
from intellicare.report.blocks import ReportSection, ReportTable, format_estimate, render_latex
from intellicare.report.input_sections import build_characteristics_section
from intellicare.report.manuscript import collect_statements
from intellicare.report.page import write_report
from intellicare.report.study import Study
from intellicare.report.study_sections import build_cohorts_section

MARKUP = "<b id=pasted>A|B"


def build_study(stay_count=3000, is_external=False):
    visits = support.make_clustered_visits(stay_count).drop(columns=["los", "mortality"])
    rng, labels = np.random.default_rng(0), visits["readmission"].fillna(0)
    for name in (*tables.CODE_KINDS, *tables.GROUP_COLUMNS, *tables.TITLE_COLUMNS):
        visits[name] = [[]] * stay_count
    visits["feature:lactate"] = pd.Series(rng.lognormal(labels / 3, 0.5)).where(rng.random(stay_count) < 0.8)
    attributes = pd.DataFrame(
        {
            "race": rng.choice(["White", "Black", MARKUP, None], stay_count, p=[0.6, 0.25, 0.13, 0.02]),
            "LACE": (8 + 2 * labels + 3 * rng.normal(size=stay_count))
            .round()
            .where(rng.random(stay_count) < 0.7),
        }
    )
    if is_external:
        visits["split"] = "test"
    signals = {"age_sex": 0.1, "logistic": 0.6, "boosting": 0.7, "boosting_audited": 0.5, "stack": 1.2}
    predictions = pd.concat(simulate_predictions(visits, "readmission", *item) for item in signals.items())
    entry = {"input": "ICD9CM:V667", "label": "Palliative care", "stay_count": 200, "patient_count": 180}
    inputs = TaskInputs(predictions, featured_model="stack")
    if not is_external:
        audit = [entry | {"event_count": 150, "reason": "end_of_life"}]
        inputs = TaskInputs(predictions, importance=[entry | {"share": 0.4}], audit=audit)
    overrides = {
        "evaluation.subgroups": ["race"],
        "evaluation.comparators": ["LACE"],
        "evaluation.replicates": 100,
    }
    params = support.make_params(overrides | {"encoders": [], "prompts": [], "tasks": ["readmission"]})
    stays, counts = tables.cast_to_schema(visits, tables.VISITS), make_counts(visits, prediction_time=24)
    metrics, _ = evaluate_study(stays, attributes, counts, {"readmission": inputs}, params.evaluation)
    return Study(metrics, params.evaluation, {"Git commit": "0123abc"}, None if is_external else params)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    directory, study = tmp_path_factory.mktemp("report"), build_study()
    write_report(study, directory)
    return study, {file.name: file.read_text() for file in directory.glob("*.*")}


def test_report_opens_with_the_study_question_and_has_no_language_model_section(report):
    study, files = report
    opening = files["index.html"].partition("<nav")[0]
    assert (
        "<h1>Predicting readmission within 30 days from data known 24 hours after admission</h1>" in opening
    )
    assert "3,000 stays of 1,500 patients" in opening
    pair = study.get_pair("readmission", "stack", "LACE")
    assert f"stack is better than the comparator LACE: {100 * pair['auroc']:+.2f}" in opening
    assert f"the {study.get_comparators('readmission')['LACE']['stays']} test stays that have" in opening
    assert "Without them, boosting has an AUROC of" in opening
    assert "language model" not in files["index.html"] and "Not run" not in files["index.html"]


def test_report_has_the_audit_the_checklist_and_draft_methods(report):
    _, files = report
    assert "| Palliative care (ICD9CM:V667) | It records end-of-life" in files["tables.md"]
    assert "| Without them (boosting\\_audited) |" in files["tables.md"]
    checklist_rows = files["tables.md"].partition("## TRIPOD+AI items")[2].count("\n| ")
    assert checklist_rows == 2 + 52
    assert "<mark>[Author: name the approving body.]</mark>" in files["index.html"]
    assert "0123abc" in files["methods.md"] and "fitted on the training stays" in files["methods.md"]


def test_category_levels_stay_text(report):
    _, files = report
    assert MARKUP not in "".join(files.values())
    assert "&lt;b id=pasted&gt;A|B" in files["index.html"] and r"\<b id=pasted\>A\|B" in files["tables.md"]


@pytest.mark.slow
def test_external_report_has_extra_sections_and_no_training_split(tmp_path):
    write_report(build_study(800, is_external=True), tmp_path, [ReportSection("Input shift", ["Unchanged."])])
    page = (tmp_path / "index.html").read_text()
    assert "external validation" in page and "<h2>Input shift</h2>" in page
    assert "discrimination only" in page and "Training stays" not in page


@pytest.mark.parametrize(
    ("scores", "signed", "expected"),
    [
        ({"auroc": 0.27, "auroc_low": 0.17, "auroc_high": 0.36}, True, "+27 (+17 to +36)"),
        ({"auroc": 0.88, "auroc_low": 0.8012, "auroc_high": 0.94}, False, "88.0 (80.1 to 94.0)"),
        ({"auroc": 0.64}, False, "about 64"),
        ({"auroc": 0.5, "auroc_min": 0.412, "auroc_max": 0.588}, False, "41.2 to 58.8"),
    ],
)
def test_estimate_is_printed_with_its_published_precision(scores, signed, expected):
    assert str(format_estimate(scores, "auroc", signed)) == expected


def test_long_table_one_continues_in_a_collapsed_table(report):
    study, _ = report
    table = study.metrics.characteristics["by_split"]
    variables = {f"race {index}": table["variables"]["race"] for index in range(45)}
    characteristics = {"by_split": table | {"variables": variables}, "by_outcome": {}}
    study = study._replace(metrics=study.metrics._replace(characteristics=characteristics))
    main, continued = build_characteristics_section(study).blocks
    assert len(main.rows) <= 45 and continued.is_collapsed and not main.is_collapsed
    assert [row[0] for row in main.rows[1:] + continued.rows if row[0]] == list(variables)


def test_statements_follow_the_split_and_the_models(report):
    study, _ = report

    def join_statements(**data):
        metrics = study.metrics._replace(data=study.data | data)
        return " ".join(collect_statements(study._replace(metrics=metrics)).values())

    assert "networks" not in join_statements() and "internal validation" in join_statements()
    assert "temporal validation" in join_statements(split="time")
    assert "horizon" not in join_statements(split="time")
    assert "horizon" in join_statements(split="time", excludes_overlapping_labels=True)
    assert "Whole groups" in join_statements(split="column") and "Whole groups" not in join_statements()


def test_cohort_map_needs_prompts_or_a_featured_cohort_model(report):
    study = report[0]._replace(density=np.full((3, 3), 20))
    assert build_cohorts_section(study) is None
    assert build_cohorts_section(study._replace(usage={"full": {}})).title == "Cohorts"


def test_long_latex_table_spans_pages_and_wraps_text():
    latex = render_latex(ReportTable("Title", ["Item", "Text"], [["*a", "≥ word " * 20]] * 50, "", 2), "")
    assert r"\begin{longtable}{lp{0.70\linewidth}}" in latex and r"{*}a & $\geq$ word" in latex
