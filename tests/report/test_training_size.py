import pytest
import support
import yaml

from intellicare import study_key
from intellicare.errors import InputError
from intellicare.evaluation.disclosure import WITHHELD
from intellicare.evaluation.writer import StudyMetrics
from intellicare.io.files import write_json
from intellicare.report import training_size
from intellicare.report.study import Study


def make_metrics(stay_count, auroc):
    """Return the data, models and differences of a run."""
    scores = {"auroc": auroc, "auroc_low": WITHHELD, "auroc_high": WITHHELD}
    if stay_count > 100:
        scores |= {"auroc_low": auroc - 0.02, "auroc_high": auroc + 0.02}
    differences = {
        "declared": {"model": "gru+hybrid", "against": "gru+prompt"},
        "pairs": {"gru+hybrid": {"gru+prompt": {"auroc": 0.012, "auroc_low": -0.003, "auroc_high": 0.025}}},
    }
    models = dict.fromkeys(["stack", "text", "cohort", "gru+hybrid", "gru+prompt"], scores)
    return {"source": "synthetic", "splits": {"train": stay_count}}, {"los": models}, {"los": differences}


def build_section(summary):
    params, (data, models, differences) = support.make_params(), make_metrics(2000, 0.753)
    values = dict.fromkeys(StudyMetrics._fields) | {
        "data": data,
        "models": models,
        "differences": differences,
    }
    study = Study(StudyMetrics(**values), params.evaluation, {}, params, training_size=summary)
    return training_size.build_section(study)


def test_section_plots_the_swept_sizes_and_the_run_itself():
    runs = [
        training_size.summarize_run(size, *make_metrics(min(size, 2000), auroc))
        for size, auroc in ((100, 0.61), (500, 0.704), (9000, 0.753))
    ]
    _, figure, table = build_section({"runs": runs}).blocks
    assert table.header == ["Model", "100 stays", "500 stays", "2,000 stays"]
    rows = {row[0]: [cell.text for cell in row[1:]] for row in table.rows}
    assert rows["text"] == ["about 61", "70.4", "75.3"]
    assert list(rows.values())[-1] == ["+1.2"] * 3
    assert "cohort" not in rows
    assert all(text in figure.svg for text in (b">2,000<", b">gru+hybrid<", b"Synthetic data"))


def test_sweep_is_shown_only_for_the_parameters_that_it_ran_with(tmp_path):
    def compute_key(overrides):
        (tmp_path / "params.yaml").write_text(yaml.safe_dump(support.load_param_values(overrides)))
        return study_key.compute_study_key(tmp_path, for_size_sweep=True)

    assert build_section(study_key.read_size_sweep(tmp_path, compute_key({}))) is None
    file = tmp_path / study_key.TRAINING_SIZE_FILE
    write_json({"format": 1, "study_key": compute_key({"split.max_train_stays": 100}), "runs": []}, file)
    assert study_key.read_size_sweep(tmp_path, compute_key({}))["runs"] == []
    [text] = build_section(study_key.read_size_sweep(tmp_path, compute_key({"split.seed": 1}))).blocks
    assert "not shown" in text
    file.write_text("{")
    with pytest.raises(InputError, match="intellicare sweep"):
        study_key.read_size_sweep(tmp_path, "")
