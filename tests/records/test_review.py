import csv
import json

import openpyxl
import pytest
import record_review
from record_review import (
    export_rows,
    parse_date,
    read_final_rows,
    read_omop_rows,
    run_review,
    submit_verdicts,
    write_csv,
    write_proposals,
)
from sklearn.metrics import cohen_kappa_score

from intellicare.records import output_directory
from intellicare.records.review import log, replay
from intellicare.records.review.examples import build_training_examples
from intellicare.records.review.items import Verdict
from intellicare.records.review.status import compute_agreement
from intellicare.records.training import corpora

ERA_CORRECTION = {"verdict": "fix", "end": "2021-08-05", "stop_reason": "cough"}


@pytest.fixture
def records_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_proposals(tmp_path / "out")
    record_review.write_uncertainty(tmp_path / "out")
    run_review("apply", tmp_path / "out", "--audit-rate", 0, "--second-read-rate", 0)
    return tmp_path / "out"


def get_status(records_directory, exit_code=0):
    return json.JSONDecoder().raw_decode(
        run_review("status", records_directory, "--json", exit_code=exit_code)
    )[0]


def read_condition_codes(records_directory):
    return sorted(
        row["condition_source_value"] for row in read_omop_rows(records_directory, "condition_occurrence")
    )


def test_verdicts_determine_omop_rows(records_directory):
    sheet = export_rows(records_directory)
    assert "hypertension" not in sheet and "and a [[cold]]. Start" in sheet["cold"]["evidence"]
    assert read_condition_codes(records_directory) == ["I10"] and not read_omop_rows(
        records_directory, "drug_era"
    )
    edits = {"cold": "accept", "era metformin": "reject", "era lisinopril": ERA_CORRECTION}
    edits |= {"fever": {"verdict": "fix", "negated": "Yes"}}
    edits |= {"diabetes": {"verdict": "fix", "name": "type 2 diabetes", "code": "e119"}}
    assert "1 accepted, 3 corrected and 1 rejected" in submit_verdicts(records_directory, "A", edits)
    assert read_condition_codes(records_directory) == ["E11.9", "I10", "J00"]
    assert [
        (row["drug_era_start_date"], row["drug_era_end_date"])
        for row in read_omop_rows(records_directory, "drug_era")
    ] == [(parse_date("2021-03-04"), parse_date("2021-08-05"))]
    assert read_final_rows(records_directory, "drug_eras")["metformin"]["status"] == "suppressed"
    row = read_final_rows(records_directory)["Type 2 diabetes"]
    assert (
        record_review.NOTES["c"][2][row["start"] : row["end"]] == row["text"] and row["origin"] == "reviewer"
    )
    assert set(export_rows(records_directory)) == {"lisinopril", "'=1+1", "Aspirin"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("encoding", "separator", "verdict", "end"),
    [
        ("utf-8-sig", ";", " FIX ", "5 Aug 2021"),
        ("cp1252", ",", "Corrected", "August 5, 2021"),
        ("utf-16", "\t", "correct", "44413"),
        ("utf-8", ",", "fix.", "8/5/2021"),  # the row's start date determines the date order
    ],
)
def test_import_accepts_spreadsheet_encodings_and_date_formats(
    records_directory, encoding, separator, verdict, end
):
    sheet = export_rows(records_directory)
    sheet["era lisinopril"] |= ERA_CORRECTION | {"verdict": verdict, "end": end}
    if "/" in end:
        sheet["era lisinopril"]["start"], sheet["era metformin"]["end"] = "3/4/2021", "9/20/2021 or later"
    sheet["Aspirin"]["verdict"], sheet["'=1+1"]["verdict"], sheet["'=1+1"]["value"] = "OK", "yes", "7,2"
    rows = [{name.title().replace("_", " "): row[name] for name in reversed(row)} for row in sheet.values()]
    file = write_csv(
        [*rows[::-1], dict.fromkeys(rows[0], "")],
        records_directory / "filled.csv",
        encoding,
        delimiter=separator,
    )
    file.write_text("Reviewed on Monday\n\n" + file.read_text(encoding), encoding)
    arguments = ["import", records_directory, file, "--reviewer", "A"]
    if not encoding.startswith("utf-8"):
        assert "--encoding" in run_review(*arguments, exit_code=1)
        arguments += ["--encoding", encoding]
    assert "2 accepted, 1 corrected and 0 rejected" in run_review(*arguments)
    assert read_final_rows(records_directory, "drug_eras")["lisinopril"]["end"] == parse_date("2021-08-05")
    assert read_final_rows(records_directory)["Aspirin"]["frequency"] == "café ≥ 2"


def test_workbook_exports_text_cells_and_imports_date_cells(records_directory):
    run_review("export", records_directory)
    assert "may hold verdicts" in run_review("export", records_directory, exit_code=1)
    workbook = openpyxl.load_workbook(file := records_directory / "review/queue.xlsx")
    header, *rows = workbook.active.rows
    assert {cell.data_type for row in rows for cell in row if cell.value} == {"s"}
    for row in (dict(zip((cell.value for cell in header), row, strict=True)) for row in rows):
        if (row["type"].value, row["name"].value) == ("drug era", "lisinopril"):
            row["verdict"].value, row["reviewer"].value = "fix", "A"
            row["end"].number_format, row["end"].value = "d/m/yy", parse_date("2021-08-05")
    workbook.save(file)
    run_review("import", records_directory, file)
    era = read_final_rows(records_directory, "drug_eras")["lisinopril"]
    assert (era["end"], era["end_is_true"], era["stopped"]) == (parse_date("2021-08-05"), True, True)


def test_csv_sheet_has_no_formula_cells(records_directory):
    export_rows(records_directory)
    with (records_directory / "sheet.csv").open(encoding="utf-8-sig") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@"))]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"verdict": "hmm"}, "write accept, fix or reject"),
        ({"verdict": "fix"}, "nothing changed"),
        ({"verdict": "accept", "stop_reason": "cough"}, "stop_reason changed"),
        ({"verdict": "", "stop_reason": "cough"}, "stop_reason changed"),
        ({"verdict": "fix", "end": "5/8/2021"}, "is ambiguous"),
        (
            {"verdict": "fix", "start": "4/3/2021", "stop_reason": "cough"},
            "is ambiguous",
        ),  # one interpretation is the original date
        ({"verdict": "fix", "end": "soon"}, "invalid date"),
        ({"verdict": "accept", "id": "k123"}, "not exported"),
    ],
)
def test_invalid_row_aborts_import(records_directory, cells, message):
    output = submit_verdicts(records_directory, "A", {"cold": "accept", "era lisinopril": cells}, exit_code=1)
    assert message in output and "row 3" in output and not (records_directory / log.LOG_PATH).exists()


@pytest.mark.slow
def test_corrections_persist_across_reruns_until_new_evidence(records_directory):
    submit_verdicts(
        records_directory, "A", {"era lisinopril": ERA_CORRECTION, "cold": "reject", "fever": "accept"}
    )
    original_log = (records_directory / log.LOG_PATH).read_bytes()
    # Rerun with another model, which proposes a different era and omits "fever".
    mentions = [row for row in record_review.make_mentions() if row["text"] != "fever"]
    changed_era = record_review.make_era(
        "lisinopril", "2021-03-04", "2021-03-04", {"a": "lisinopril"}, record_review.HIGH_LOG_PROBABILITY
    )
    write_proposals(records_directory, mentions=mentions, drug_eras=[changed_era])
    run_review("apply", records_directory)
    assert [
        (row["end"], row["status"]) for row in read_final_rows(records_directory, "drug_eras").values()
    ] == [(parse_date("2021-08-05"), "accepted")]
    assert (
        read_final_rows(records_directory)["cold"]["status"],
        read_final_rows(records_directory)["fever"]["status"],
    ) == (
        "suppressed",
        "accepted",
    )

    notes = record_review.NOTES | {"d": ("p1", "2022-01-01", "Started in 2019.")}
    earlier_era = changed_era | {"start": parse_date("2019-01-01"), "end": parse_date("2021-09-20")}
    earlier_era["spans"] = [{"document_id": "d", "start": 0, "end": 7}]
    write_proposals(records_directory, notes, drug_eras=[earlier_era])
    run_review("apply", records_directory)
    era = read_final_rows(records_directory, "drug_eras")["lisinopril"]
    assert replay.NEW_EVIDENCE_REASON in era["reasons"] and era["stop_reason"] == "cough"
    submit_verdicts(records_directory, "A", {"era lisinopril": "accept"})
    assert (records_directory / log.LOG_PATH).read_bytes().startswith(original_log) and read_omop_rows(
        records_directory, "drug_era"
    )


@pytest.mark.slow
def test_era_split_by_new_evidence_requires_review(records_directory):
    submit_verdicts(records_directory, "A", {"era lisinopril": "accept"})
    first_era = record_review.make_era(
        "lisinopril", "2021-03-04", "2021-08-05", {"a": "lisinopril"}, record_review.HIGH_LOG_PROBABILITY
    )
    second_era = record_review.make_era(
        "lisinopril", "2021-09-01", "2022-01-01", {}, record_review.HIGH_LOG_PROBABILITY
    )
    second_era["spans"] = [{"document_id": "d", "start": 0, "end": 9}]
    write_proposals(
        records_directory,
        record_review.NOTES | {"d": ("p1", "2022-01-01", "Restarted.")},
        drug_eras=[first_era, second_era],
    )
    run_review("apply", records_directory)
    assert get_status(records_directory)["values"]["drug_eras"]["needs review"] == 2
    for pending_count in (1, 0):  # the superseded era is not restored
        submit_verdicts(records_directory, "A", {"era lisinopril": "accept"})
        assert list(get_status(records_directory)["values"]["drug_eras"].values()) == [
            2 - pending_count,
            pending_count,
            0,
        ]


@pytest.mark.slow
def test_reaccepted_revision_is_not_duplicated(records_directory):
    submit_verdicts(records_directory, "A", {"era lisinopril": "accept", "lisinopril": "accept"})
    extended_era = record_review.make_era("lisinopril", "2021-03-04", "2022-01-01", {"a": "lisinopril"})
    extended_era["spans"].append({"document_id": "d", "start": 0, "end": 5})
    coded_mention = record_review.make_mentions()[2] | {"vocabulary": "RxNorm", "code": "29046"}
    write_proposals(
        records_directory,
        record_review.NOTES | {"d": ("p1", "2022-01-01", "Still.")},
        drug_eras=[extended_era],
        mentions=[coded_mention],
    )
    submit_verdicts(records_directory, "A", {"era lisinopril": "accept", "lisinopril": "accept"})
    assert [row["end"] for row in output_directory.read_rows(records_directory / "drug_eras.parquet")] == [
        parse_date("2022-01-01")
    ]
    assert [row["code"] for row in output_directory.read_rows(records_directory / "mentions.parquet")] == [
        "29046"
    ]


@pytest.mark.slow
def test_corrections_are_validated_by_rules(records_directory):
    sheet = export_rows(records_directory)
    assert "code is unknown" in submit_verdicts(
        records_directory, "A", {"cold": {"verdict": "fix", "code": "ICD-10:J00"}}, exit_code=1
    )
    submit_verdicts(records_directory, "A", {"era lisinopril": ERA_CORRECTION | {"end": "2020-08-05"}})
    requeued_row = export_rows(records_directory, "--reviewer", "A")["era lisinopril"]
    assert (
        "end is before the start" in requeued_row["warnings"] and "you said: fix" in requeued_row["warnings"]
    )
    submit_verdicts(records_directory, "A", {"era lisinopril": {"verdict": "fix", "end": "2021-08-05"}})
    assert read_final_rows(records_directory, "drug_eras")["lisinopril"]["stop_reason"] == "cough"
    submit_verdicts(records_directory, "A", {"'=1+1": {"verdict": "fix", "value": ""}}, sheet=sheet)
    assert not read_omop_rows(records_directory, "measurement")


@pytest.mark.slow
def test_second_read_is_blind_and_third_reviewer_adjudicates(records_directory):
    run_review("apply", records_directory, "--second-read-rate", 1)
    first_sheet = export_rows(records_directory, "--reviewer", "A")
    submit_verdicts(records_directory, "A", {"era lisinopril": ERA_CORRECTION, "cold": "accept"})
    assert "cold" not in export_rows(records_directory, "--reviewer", " a")
    assert export_rows(records_directory, "--reviewer", "B")["era lisinopril"] == first_sheet[
        "era lisinopril"
    ] | {"reviewer": "B"}
    submit_verdicts(records_directory, "B", {"era lisinopril": "reject", "cold": "accept"})
    assert get_status(records_directory)["waiting"]["adjudication"] == 1 and not read_omop_rows(
        records_directory, "drug_era"
    )
    assert "era lisinopril" not in export_rows(records_directory, "--reviewer", "B")
    assert (
        "readers disagree" in export_rows(records_directory, "--reviewer", "C")["era lisinopril"]["warnings"]
    )
    submit_verdicts(records_directory, "C", {"era lisinopril": ERA_CORRECTION})
    assert len(read_omop_rows(records_directory, "drug_era")) == 1
    assert get_status(records_directory)["agreement"] == {
        "pairs": 2,
        "agreed": 1,
        "kappa": pytest.approx(1 / 3),
    }


def test_unreadable_log_is_an_error(records_directory):
    (records_directory / log.LOG_PATH).symlink_to(records_directory / log.LOG_PATH)
    run_review("status", records_directory, exit_code=1)


def test_agreement_matches_sklearn_cohen_kappa():
    first_kinds, second_kinds = (
        [{"a": "accept", "r": "reject"}[x] for x in side] for side in ("aaarraarar", "aarrraaaar")
    )
    pairs = [(Verdict(kind=x), Verdict(kind=y)) for x, y in zip(first_kinds, second_kinds, strict=True)]
    assert compute_agreement(pairs)["kappa"] == pytest.approx(cohen_kappa_score(first_kinds, second_kinds))


@pytest.mark.slow
@pytest.mark.parametrize(("verdict", "exit_code"), [("accept", 0), ("reject", 1)])
def test_failed_audit_reports_alarm_and_nonzero_exit_code(records_directory, verdict, exit_code):
    run_review("apply", records_directory, "--audit-rate", 1)
    submit_verdicts(records_directory, "A", {"hypertension": verdict, "cold": "reject"})
    assert get_status(records_directory, exit_code)["audits"]["mentions"]["audited"] == 1
    assert ("ALARM" in run_review("status", records_directory, exit_code=exit_code)) == bool(exit_code)


@pytest.mark.slow
def test_research_profile_accepts_only_reviewed_values(records_directory):
    run_review("apply", records_directory, "--profile", "research")
    assert read_condition_codes(records_directory) == []
    submit_verdicts(records_directory, "A", {"hypertension": "accept"})
    assert read_condition_codes(records_directory) == []
    submit_verdicts(
        records_directory,
        "A",
        {"progress note": "accept"},
        sheet=export_rows(records_directory, "--patient", "p1", "--limit", 3),
    )
    assert read_condition_codes(records_directory) == ["I10"]


@pytest.mark.slow
def test_reimported_sheet_does_not_override_later_verdict(records_directory):
    sheet = export_rows(records_directory)
    old_sheet = write_csv([sheet["cold"] | {"verdict": "accept"}], records_directory / "old.csv")
    run_review("import", records_directory, old_sheet, "--reviewer", "A")
    with (records_directory / log.LOG_PATH).open("a") as file:
        file.write('{"format":1,"ca\n{"format":1,"torn":true}\n')
    submit_verdicts(records_directory, "A", {"cold": "reject"}, sheet=sheet)
    assert "1 already in the log" in run_review("import", records_directory, old_sheet, "--reviewer", "A")
    assert read_final_rows(records_directory)["cold"]["status"] == "suppressed"


@pytest.mark.slow
@pytest.mark.parametrize("truncation", ["within a line", "at a line end", "empty", "missing"])
def test_truncated_log_fails_every_command_and_changes_no_table(records_directory, truncation):
    sheet = export_rows(records_directory)
    submit_verdicts(records_directory, "A", {"cold": "accept", "lisinopril": "reject"}, sheet=sheet)
    log_path, expected_rows = records_directory / log.LOG_PATH, read_final_rows(records_directory)
    content = log_path.read_bytes()
    length = {"within a line": -20, "at a line end": content.index(b"\n") + 1}.get(truncation, 0)
    log_path.write_bytes(content[:length])
    if truncation == "missing":
        log_path.unlink()
    for output in (
        run_review("apply", records_directory, exit_code=1),
        run_review("status", records_directory, exit_code=1),
        submit_verdicts(
            records_directory, "A", {"fever": "accept", "diabetes": "accept"}, sheet=sheet, exit_code=1
        ),
    ):
        assert "log.jsonl" in output and "truncated" in output
    assert read_final_rows(records_directory) == expected_rows
    log_path.write_bytes(content)
    run_review("apply", records_directory)
    assert read_final_rows(records_directory) == expected_rows


@pytest.mark.slow
def test_log_with_bom_and_crlf_is_readable(records_directory):
    submit_verdicts(records_directory, "A", {"cold": "accept", "lisinopril": "reject"})
    log_path = records_directory / log.LOG_PATH
    log_path.write_text(log_path.read_text().strip(), encoding="utf-8-sig", newline="\r\n")
    submit_verdicts(records_directory, "A", {"fever": "accept"})
    assert get_status(records_directory)["decided"] == {"accept": 2, "correct": 0, "reject": 1, "lapsed": 0}


def test_partial_date_is_exported_and_corrected_with_precision(records_directory):
    entry = record_review.make_mention(
        "a", "cold", origin="coded", date=record_review.parse_date("2011-03-01"), date_precision="month"
    )
    write_proposals(records_directory, mentions=[entry])
    sheet = export_rows(records_directory, "--all")
    assert sheet["cold"]["start"] == "2011-03"
    submit_verdicts(
        records_directory,
        "A",
        {"cold": {"verdict": "fix", "start": "2010", "end": "2011-04-02"}},
        sheet=sheet,
    )
    row = read_final_rows(records_directory)["cold"]
    assert (row["date"], row["date_precision"]) == (record_review.parse_date("2010-01-01"), "year")
    assert (row["end_date"], row["end_date_precision"]) == (record_review.parse_date("2011-04-02"), "day")


@pytest.mark.slow
def test_verdict_on_undated_entry_keeps_date_from_rerun(records_directory):
    entry = record_review.make_mention("a", "cold", origin="coded")
    write_proposals(records_directory, mentions=[entry])
    submit_verdicts(
        records_directory,
        "A",
        {"cold": {"verdict": "fix", "negated": "yes"}},
        sheet=export_rows(records_directory, "--all"),
    )
    write_proposals(
        records_directory,
        mentions=[entry | {"date": record_review.parse_date("2009-01-01"), "date_precision": "year"}],
    )
    run_review("apply", records_directory)
    row = read_final_rows(records_directory)["cold"]
    assert (row["date"], row["negated"], row["status"]) == (
        record_review.parse_date("2009-01-01"),
        True,
        "needs review",
    )


def test_verdict_on_single_dose_without_end_date_still_applies(records_directory):
    day = record_review.parse_date("2016-04-18")
    entry = record_review.make_mention(
        "a", "lisinopril", "medications", origin="coded", drug="lisinopril", date=day
    )
    write_proposals(records_directory, mentions=[entry])
    submit_verdicts(
        records_directory, "A", {"lisinopril": "accept"}, sheet=export_rows(records_directory, "--all")
    )
    write_proposals(
        records_directory,
        mentions=[entry | {"end_date": day, "date_precision": "day", "end_date_precision": "day"}],
    )
    run_review("apply", records_directory, "--profile", "research")
    row = read_final_rows(records_directory)["lisinopril"]
    assert (row["end_date"], row["status"]) == (day, "accepted")


@pytest.mark.slow
def test_verdicts_become_training_examples(records_directory, settings):
    assert "no verdicts" in run_review("examples", records_directory, exit_code=1)
    edits = {
        "era lisinopril": ERA_CORRECTION,
        "era metformin": "reject",
        "fever": {"verdict": "fix", "negated": "yes"},
    }
    first_line = record_review.NOTES["b"][2].split("\n")[0]
    write_proposals(
        records_directory,
        drug_eras=[
            record_review.make_eras()[0] | {"spans": [record_review.make_span("b", first_line)]},
            record_review.make_eras()[1],
        ],
    )
    submit_verdicts(records_directory, "A", edits | {"diabetes": "reject", "cold": "accept"})
    actual = [
        (example.question.task, example.question.fields.get("term"), example.answer)
        for example in build_training_examples(records_directory)
    ]
    assert sorted(actual, key=str) == [
        ("attributes", "cold", {}),
        ("attributes", "fever", {"negated": True}),
        ("conditions", None, ["fever"]),  # none for the other note: its "hypertension" has no verdict
        ("era", "Lisinopril", [{"event": "stop", "when": "5 August 2021", "why": "cough"}]),
        ("era", "metformin", []),
    ]
    run_review("examples", records_directory)
    (records_directory / "mine.jsonl").write_text("labels")
    assert "--force" in run_review(
        "examples", records_directory, "--out", records_directory / "mine.jsonl", exit_code=1
    )
    assert (records_directory / "mine.jsonl").read_text() == "labels"
    for path in (records_directory, records_directory / "review/examples.jsonl"):
        corpora_config = settings({"corpora.own": [str(path)]}).corpora
        assert corpora.load_corpora(corpora_config, "train", ["own"])[
            "own"
        ].examples == build_training_examples(records_directory)


def test_examples_exclude_held_out_documents(records_directory, settings):
    submit_verdicts(records_directory, "A", {"cold": "accept", "fever": "accept"})
    line = {
        "format": 1,
        "split": "valid",
        "text": record_review.NOTES["a"][2] + " More.",
        "kinds": ["labs"],
        "mentions": [],
    }
    (records_directory.parent / "labels.jsonl").write_text(json.dumps(line))
    corpora_config = settings({"corpora.own": [str(records_directory), "labels.jsonl"]}).corpora
    assert [
        example.question.fields["term"]
        for example in corpora.load_corpora(corpora_config, "train", ["own"])["own"].examples
    ] == ["fever"]
