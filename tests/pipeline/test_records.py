"""The records pipeline and its commands, in an end-to-end study."""

import csv
import json
import re

import openpyxl
import record_files
import record_support
import record_tagger
import support
import tiny
import yaml

from intellicare.records import output_directory
from intellicare.records.pipeline import abstract, structure
from intellicare.records.training import corpora
from intellicare.records.training.tuning import mix, train

PIPELINE = "pipelines/records"
NOTE = "Date: 2021-06-20\n\nPlan:\nStop Zestril due to cough.\n\nFamily history:\nMother has gout."
STAY = "Admitted: 2022-02-01\nDischarged: 2022-02-07\nDOB: 1950-06-15\n\nDiagnosis:\nPneumonia. No asthma."


def test_short_tuning_run_completes_every_stage_without_corpora(study):
    file = study.root / PIPELINE / "params.yaml"
    overrides = {"tuning.steps": 2, "tuning.batch_tokens": 200, "llm.max_tokens": 6, "llm.samples": 1}
    overrides |= {
        "corpora.generated_notes": 10,
        "corpora.generated_histories": 5,
        "documents.path": "data/in",
    }
    overrides |= {"evaluation.limit": 1, "evaluation.untuned_limit": 1, "evaluation.histories": 1}
    overrides |= {"evaluation.benchmarks": ["mentions_notes", "mentions_ncbi_disease", "histories"]}
    overrides |= {"extraction.model": str(record_tagger.save_encoder(study.root / "data/encoder"))}
    overrides |= {"extraction.steps": 3}
    file.write_text(yaml.safe_dump(support.load_param_values(overrides, file)))
    record_files.write_pdf(study.root / "data/in/p1/note.pdf", [NOTE])

    assert "synthetic notes alone" in study.run(f"dvc --cd {PIPELINE} repro")
    scores = study.read_json(f"{PIPELINE}/metrics/scores.json")
    assert scores["tuning"]["steps"] == 2 and set(scores["tuning"]["tokens"]) == {"histories"}
    assert len(study.read_json(f"{PIPELINE}/artifacts/model/tagger/tagger.json")["losses"]) == 3
    assert scores["mentions_notes"]["synthetic"] and scores["histories"]["synthetic"]
    assert {"tuned", "dictionary"} <= set(scores["mentions_notes"])
    assert "mentions_ncbi_disease" not in scores
    assert (study.root / PIPELINE / "artifacts/records/timelines/p1.html").exists()
    assert "histories.eras.tuned" in study.run(f"dvc --cd {PIPELINE} metrics show --md")
    assert "artifacts" not in study.run("git status --porcelain --untracked-files")


def test_stages_declare_only_parameters_that_release_0_1_0_has():
    """DVC rejects a declared parameter that params.yaml omits, and a released file has no `extraction`."""
    stages = yaml.safe_load((support.ROOT / PIPELINE / "dvc.yaml").read_text())["stages"]
    sections = {key.partition(".")[0] for stage in stages.values() for key in stage.get("params", ())}
    assert sections <= {"corpora", "llm", "tuning", "documents", "review", "evaluation", "compute"}


def get_expected_response(request):
    text = request.fields.get("text", "")
    match request.task:
        case "header":
            return {"type": "discharge summary" if "Admitted" in text else "progress note"}
        case "conditions" | "medications":
            return re.findall("Zestril" if request.task == "medications" else "gout|Pneumonia|asthma", text)
        case "attributes":
            return {"negated": True} if request.fields["term"] == "asthma" else {}
        case "era":
            return [{"event": "stop", "why": "cough"}] if "Stop" in text else []
    return {"boundary": True, "section": "other", "link": 1}.get(request.task, [])


def tune_tiny_model(study, work_directory):
    """Tune a tiny model on JSONL labels until it memorizes the expected responses."""
    overrides = {
        "corpora.own": [str(work_directory / "labels.jsonl")],
        "llm.model": str(work_directory / "base"),
    }
    overrides |= {"tuning.mix": {"own": {"all": 200}}, "tuning.frozen": 0, "tuning.learning_rate": 0.005}
    overrides |= {"tuning.batch_tokens": 500, "llm.dtype": "float32", "compute.device": "cpu"}
    settings, scripted_model = (
        record_support.create_settings(work_directory, overrides),
        record_support.ScriptedModel(get_expected_response),
    )
    structure(study.root / "data/documents", work_directory / "out", settings, scripted_model)
    abstract(work_directory / "out", settings, scripted_model)
    lines = [
        {"format": 1, "split": "train", "answer": get_expected_response(request)} | request._asdict()
        for request in scripted_model.requests
    ]
    (work_directory / "labels.jsonl").write_text("\n".join(map(json.dumps, lines)))
    example_groups = mix.build_training_groups(
        corpora.load_corpora(settings.corpora, "train", ["own"]), settings.tuning
    )
    tiny.save_language_model(
        work_directory / "base",
        {text for group in example_groups for text in (*group.prompts, *group.completions)},
    )
    train.tune_model(
        example_groups,
        settings.tuning,
        settings.llm,
        settings.compute,
        study.root / PIPELINE / "artifacts/model",
    )


def accept_all_rows(file):
    workbook = openpyxl.load_workbook(file)
    for row in workbook.active.iter_rows(min_row=2):
        row[1].value = "ok"
    workbook.save(file)


def read_risks(study):
    with (study.root / "data/risks.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def train_on_icd10(study):
    """Retrain `study` on the code system of the documents; it was trained on ICD-9."""
    conditions = ("E11.9|I10", "J18.9", "I10|J18.9")
    rows = "".join(f"{20 + index},F,{conditions[index % 3]},10,{index % 2}\n" for index in range(60))
    (study.root / "data/visits.csv").write_text("age,sex,conditions,icd_version,readmission\n" + rows)
    study.set_params({"data.source": "table", "data.path": "data/visits.csv", "tasks": ["readmission"]})
    study.set_params({"llm.samples": 0, "fusion.variants": ["no_text"]})
    study.run("dvc repro bundle")


def test_documented_commands_produce_risk_scores_from_documents(study, tmp_path):
    record_files.write_pdf(study.root / "data/documents/p1/bundle.pdf", [NOTE, STAY])
    record_files.write_ccda(study.root / "data/documents/p1/summary.xml")
    (study.root / "data/documents/p1/broken.pdf").write_text("not a PDF")
    tune_tiny_model(study, tmp_path)

    page, structured_directory = (
        (support.ROOT / "docs/records/overview.md").read_text(),
        study.root / "data/structured",
    )
    for line in re.search(r"```sh\n(intellicare records structure .*?)```", page, re.DOTALL)[1].splitlines():
        if line.startswith("#"):
            # Before the review, only the coded C-CDA entries are accepted.
            assert (
                len(output_directory.read_rows(structured_directory / "omop/condition_occurrence.parquet"))
                == 2
            )
            accept_all_rows(study.root / "data/queue.xlsx")
        else:
            study.run(line)

    assert [entry["file"] for entry in study.read_json("data/structured/unreadable.json")] == [
        "p1/broken.pdf"
    ]
    conditions = output_directory.read_rows(structured_directory / "omop/condition_occurrence.parquet")
    assert sorted(row["condition_source_value"] for row in conditions) == ["E11.9", "I10", "J18.9"]
    (era,) = output_directory.read_rows(structured_directory / "drug_eras.parquet")
    era_fields = [str(era[name]) for name in ("drug", "start", "end", "stop_reason", "status")]
    assert era_fields == ["lisinopril", "2021-03-01", "2021-06-20", "cough", "accepted"]
    assert len(output_directory.read_rows(structured_directory / "omop/drug_era.parquet")) == 1
    assert "Zestril" in (structured_directory / "timelines/p1.html").read_text()
    assert [(row["readmission"], "ICD9CM" in row["reason"]) for row in read_risks(study)] == [("", True)] * 2

    train_on_icd10(study)
    study.run(line)
    risks = [float(row["readmission"]) for row in read_risks(study)]
    assert len(risks) == 2 and all(0 < risk < 1 for risk in risks)
