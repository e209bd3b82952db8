"""Header review, and its effects on the OMOP export and on abstraction."""

import csv
import json
import re

import pytest
import record_files
from record_review import parse_date, read_omop_rows, run_review, write_accepting_model, write_csv
from record_support import ScriptedModel

from intellicare.records import output_directory
from intellicare.records.export.timeline.page import write_timelines
from intellicare.records.extraction import documents
from intellicare.records.pipeline import abstract, structure
from intellicare.records.review import header_checks, headers

pytestmark = pytest.mark.slow

NOTES = {
    "labelled": "Date: 2021-01-10\nDOB: 1950-06-15\n\nStart aspirin.",
    "chosen": "Last seen 2021-02-02, and again this 3 May 2021.\n\nStop aspirin.",
    "undated": "Has asthma.",
}
DATE_CORRECTION = {"verdict": "fix", "start": "3 May 2021"}


def respond_to_request(request):
    """Return a scripted response, in which the header date is incorrectly that of the previous visit."""
    text = request.fields.get("text", "")
    match request.task:
        case "header":
            document_type = "discharge summary" if "Ward" in text else "progress note"
            return {"type": document_type, "date": "2021-02-02"}
        case "conditions" | "medications":
            return re.findall("asthma" if request.task == "conditions" else "aspirin", text)
        case "era":
            return [{"event": event.lower()} for event in re.findall("Start|Stop", text)]
    return {"section": "other", "link": 1, "attributes": {}}.get(request.task, [])


class ReviewWorkspace:
    def __init__(self, root, settings):
        self.input_directory, self.records_directory, self.settings = root / "in/p1", root / "out", settings
        self.input_directory.mkdir(parents=True)

    def run_structure(self, notes=NOTES):
        for name, note in notes.items():
            (self.input_directory / f"{name}.txt").write_text(note)
        structure(
            self.input_directory.parent,
            self.records_directory,
            self.settings,
            ScriptedModel(respond_to_request),
        )

    def run_abstract(self):
        abstract(self.records_directory, self.settings, ScriptedModel(respond_to_request))

    def read_rows(self, table):
        return output_directory.read_rows(self.records_directory / f"{table}.parquet")

    def export_sheet(self, *options):
        """Export the sheet. Return document rows by file stem, and the drug era under "era"."""
        run_review(
            "export",
            self.records_directory,
            "--out",
            self.records_directory / "sheet.csv",
            "--force",
            *options,
        )
        with (self.records_directory / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.DictReader(file) if row["type"] in ("document", "drug era")]
        return {
            "era" if row["type"] == "drug era" else re.search(r"p1/(\w+)", row["evidence"])[1]: row
            for row in rows
        }

    def submit_verdicts(self, edits, reviewer="A", exit_code=0):
        sheet = self.export_sheet("--all")
        rows = [
            sheet[name] | ({"verdict": edit} if isinstance(edit, str) else edit)
            for name, edit in edits.items()
        ]
        return run_review(
            "import",
            self.records_directory,
            write_csv(rows, self.records_directory / "x.csv"),
            "--reviewer",
            reviewer,
            exit_code=exit_code,
        )

    def read_note_dates(self):
        return sorted(str(row["note_date"]) for row in read_omop_rows(self.records_directory, "note"))

    def read_era(self):
        (row,) = self.read_rows("drug_eras")
        return str(row["start"]), str(row["end"]), row["status"], row["reasons"]


@pytest.fixture
def workspace(tmp_path, settings, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = write_accepting_model(tmp_path / "model")
    workspace = ReviewWorkspace(
        tmp_path, settings({"llm.model": model, "review.audit_rate": 0, "review.second_read_rate": 0})
    )
    workspace.run_structure()
    workspace.run_abstract()
    return workspace


def test_only_unambiguously_dated_document_is_exported_without_review(workspace):
    workspace.run_structure({"late": "Date: 2091-01-10"})
    workspace.run_structure(
        {"stay": "Ward 4\nDate: 2021-08-01", "early": "Date: 1940-08-01\nDOB: 1950-06-15"}
    )
    sheet = workspace.export_sheet("--table", "headers")
    assert {name: row["warnings"] for name, row in sheet.items()} == {
        "chosen": documents.UNLABELLED_DATE,
        "undated": documents.NO_DATE,
        "stay": documents.NO_STAY,
        "late": "header-future: a date is over 400 days after its documents were written",
        "early": "header-before-birth: a date is before the patient's birth",
    }
    assert "this 3 May 2021" in sheet["chosen"]["evidence"] and sheet["chosen"]["start"] == "2021-02-02"
    assert workspace.read_note_dates() == ["2021-01-10"] and not read_omop_rows(
        workspace.records_directory, "condition_occurrence"
    )
    assert json.loads((workspace.records_directory / "omop/report.json").read_text())["left_out"][
        "documents"
    ] == {"needs review": 5}


def test_research_profile_requires_header_review(workspace):
    run_review("apply", workspace.records_directory, "--profile", "research")
    assert not any(
        read_omop_rows(workspace.records_directory, table) for table in ("person", "visit_occurrence", "note")
    )
    workspace.submit_verdicts({"labelled": "ok"})
    assert workspace.read_note_dates() == ["2021-01-10"]


def test_corrected_header_dates_its_values_and_persists_after_rename(workspace):
    stay = {"name": "Discharge Summary", "start": "2021-07-09", "visit": "Inpatient", "sex": "F"}
    stay |= {"admitted": "July 1, 2021", "discharged": "2021-07-08", "born": "15 Jun 1950", "verdict": "fix"}
    workspace.submit_verdicts({"undated": stay})
    (workspace.input_directory / "undated.txt").rename(workspace.input_directory / "renamed.txt")
    workspace.run_structure({})
    (condition,), (person,) = (
        read_omop_rows(workspace.records_directory, "condition_occurrence"),
        read_omop_rows(workspace.records_directory, "person"),
    )
    visit = read_omop_rows(workspace.records_directory, "visit_occurrence")[-1]
    assert (visit["visit_start_date"], visit["visit_end_date"]) == (
        parse_date("2021-07-01"),
        parse_date("2021-07-08"),
    )
    assert condition["visit_occurrence_id"] == visit["visit_occurrence_id"]
    assert (person["year_of_birth"], person["gender_source_value"]) == (1950, "female")
    assert "1 Jul 2021 to 8 Jul 2021" in write_timelines(workspace.records_directory)[0].read_text()


@pytest.mark.parametrize("verdict", ["reject", DATE_CORRECTION])
def test_document_changed_after_correction_or_rejection_is_requeued(workspace, verdict):
    workspace.submit_verdicts({"labelled": verdict})
    workspace.run_structure({"labelled": NOTES["labelled"] + " "})
    assert (
        workspace.read_note_dates() == []
        and workspace.export_sheet()["labelled"]["warnings"] == headers.PAGES_CHANGED_REASON
    )
    assert json.loads(run_review("status", workspace.records_directory, "--json"))["decided"]["lapsed"] == 1


def test_verdict_does_not_apply_to_duplicate_document(workspace):
    workspace.run_structure({"copy": NOTES["labelled"]})
    workspace.submit_verdicts({"copy": "reject"})
    (workspace.input_directory / "copy.txt").unlink()
    workspace.run_structure()
    assert workspace.read_note_dates() == ["2021-01-10"]


def test_changed_coded_header_supersedes_verdict(workspace):
    record_files.write_ccda(file := workspace.input_directory / "summary.xml")
    workspace.run_structure()
    workspace.submit_verdicts({"summary": "ok"})
    file.write_text(re.sub(r'(<effectiveTime value=")\d{8}', r"\g<1>20220620", file.read_text(), count=1))
    workspace.run_structure()
    assert "2022-06-20" in workspace.read_note_dates()


def test_two_digit_birth_year_keeps_original_century(workspace):
    workspace.run_structure({"undated": "DOB: 1925-06-15\n\nHas asthma."})
    workspace.submit_verdicts(
        {"undated": DATE_CORRECTION | {"born": "6/15/25"}, "chosen": DATE_CORRECTION | {"born": "6/15/25"}}
    )
    assert {row["born"] for row in workspace.read_rows("headers")} == {
        parse_date("1950-06-15"),
        parse_date("1925-06-15"),
    }


def test_era_requires_confirmed_headers_and_uses_corrected_dates(workspace):
    assert workspace.read_era() == (
        "2021-01-10",
        "2021-02-02",
        "needs review",
        [headers.UNCONFIRMED_HEADER_REASON],
    )
    assert "records abstract" in workspace.submit_verdicts({"chosen": DATE_CORRECTION})
    assert workspace.read_era()[2:] == (
        "needs review",
        [headers.OUTDATED_TASK_REASON],
    ) and "era" not in workspace.export_sheet("--all")
    workspace.run_abstract()
    workspace.run_structure()
    assert workspace.read_era() == ("2021-01-10", "2021-05-03", "accepted", [])


def test_accepting_header_accepts_era_without_rerun(workspace):
    assert "records abstract" not in workspace.submit_verdicts({"chosen": "ok"})
    assert workspace.read_era() == ("2021-01-10", "2021-02-02", "accepted", [])


@pytest.mark.parametrize(
    ("verdict", "status"), [("ok", "needs review"), ({"verdict": "fix", "end": "2021-05-03"}, "accepted")]
)
def test_era_reviewed_with_incorrect_date_is_requeued_unless_corrected(workspace, verdict, status):
    workspace.submit_verdicts({"chosen": DATE_CORRECTION, "era": verdict})
    assert not read_omop_rows(workspace.records_directory, "drug_era")
    workspace.run_abstract()
    assert workspace.read_era()[:3] == ("2021-01-10", "2021-05-03", status)


def test_rejected_document_contributes_no_values(workspace):
    workspace.submit_verdicts({"chosen": "reject"})
    workspace.run_abstract()
    assert workspace.read_era()[:2] == ("2021-01-10", "2021-01-10")
    assert [row["reasons"] for row in workspace.read_rows("mentions") if row["status"] == "suppressed"] == [
        [headers.SUPPRESSED_HEADER_REASON]
    ]


def test_accepted_era_with_rejected_evidence_is_requeued(workspace):
    workspace.submit_verdicts({"chosen": "reject", "era": "ok"})
    workspace.run_abstract()
    assert workspace.read_era()[1:3] == ("2021-01-10", "needs review")
    workspace.submit_verdicts({"era": "ok"})
    assert workspace.read_era()[1:3] == ("2021-01-10", "accepted")


def test_reverting_rejection_requires_abstraction_and_keeps_drug_exposure(workspace):
    workspace.submit_verdicts({"chosen": "reject", "labelled": "reject"})
    workspace.run_abstract()
    assert "again for: drug_eras" in workspace.submit_verdicts({"labelled": "ok"})
    assert len(read_omop_rows(workspace.records_directory, "drug_exposure")) == 1


def test_rejected_misfiled_document_is_excluded_from_demographics(workspace):
    workspace.run_structure({"baby": "Date: 2021-09-01\nDOB: 2021-08-15"})
    assert workspace.read_note_dates() == []
    workspace.submit_verdicts({"baby": "reject"})
    assert workspace.read_note_dates() == ["2021-01-10"]
    assert "Aug 2021" not in write_timelines(workspace.records_directory)[0].read_text()


@pytest.mark.parametrize(
    ("header", "fields"),
    [("DOB: 1988-07-30\nSex: M", ["born", "sex"]), ("DOB: 1950-06-16", ["born"]), ("Sex: M", ["sex"])],
)
def test_conflicting_identities_require_review_at_any_precision(workspace, header, fields):
    labelled_note = NOTES["labelled"].replace("\n", "\nSex: F\n", 1)
    workspace.run_structure(
        {"labelled": labelled_note, "other": f"Date: 2021-05-14\n{header}", "plain": "Date: 2021-06-01"}
    )
    workspace.run_structure({"birth": "Date: 2021-07-01\nDOB: 1950-06-15"})
    output = run_review("apply", workspace.records_directory, "--precision", 0.5, "--rules", "ms")
    assert "1 patient whose documents disagree" in output
    sheet = workspace.export_sheet("--table", "headers")
    expected = "; ".join(header_checks.IDENTITY_WARNINGS[field] for field in fields)
    assert sheet["labelled"]["warnings"] == sheet["other"]["warnings"] == expected
    assert "plain" not in sheet and ("birth" in sheet) == ("born" in fields)
    assert set(
        json.loads((workspace.records_directory / "omop/report.json").read_text())["rows"].values()
    ) == {0}


@pytest.mark.parametrize(
    ("verdicts", "expected_dates"),
    [
        ({"labelled": "ok"}, []),
        ({"other": "reject"}, ["2021-01-10"]),
        ({"other": {"verdict": "fix", "born": "1950-06-15"}}, ["2021-01-10", "2021-05-14"]),
        ({"labelled": "ok", "other": "ok"}, ["2021-01-10", "2021-05-14"]),
    ],
)
def test_patient_is_exported_after_identity_conflict_is_resolved(workspace, verdicts, expected_dates):
    workspace.run_structure({"other": "Date: 2021-05-14\nDOB: 1950-07-30"})
    workspace.submit_verdicts(verdicts)
    assert workspace.read_note_dates() == expected_dates


def test_a_missing_birth_year_is_reported_and_a_reviewer_can_supply_it(workspace):
    workspace.run_structure({"labelled": "Date: 2021-01-10"})
    assert "1 patient whose accepted documents establish no year of birth" in run_review(
        "apply", workspace.records_directory
    )
    assert workspace.read_note_dates() == []
    workspace.submit_verdicts({"labelled": {"verdict": "fix", "born": "1950-06-15"}})
    assert [row["year_of_birth"] for row in read_omop_rows(workspace.records_directory, "person")] == [1950]


def test_a_reviewer_can_enter_a_de_identified_year(workspace):
    workspace.submit_verdicts({"undated": {"verdict": "fix", "start": "2143-03-09"}})
    assert workspace.read_note_dates() == ["2021-01-10", "2143-03-09"]


def test_coded_birth_year_is_used_for_person_and_identity_check(workspace):
    record_files.write_ccda(workspace.input_directory / "summary.xml", born="1951")
    workspace.run_structure()
    assert workspace.export_sheet()["summary"]["warnings"] == header_checks.IDENTITY_WARNINGS["born"]
    workspace.submit_verdicts({"labelled": "reject"})
    assert [
        (row["year_of_birth"], row["month_of_birth"])
        for row in read_omop_rows(workspace.records_directory, "person")
    ] == [(1951, None)]


def test_coded_stay_without_end_date_requires_review(workspace):
    path = record_files.write_ccda(workspace.input_directory / "summary.xml", discharged="2024-06-10")
    path.write_text(path.read_text().replace('<high value="20240610"/>', '<high nullFlavor="UNK"/>'))
    workspace.run_structure()
    assert workspace.export_sheet()["summary"]["warnings"] == header_checks.MISSING_STAY_END
    assert read_omop_rows(workspace.records_directory, "visit_occurrence")[-1][
        "visit_end_date"
    ] == parse_date("2021-01-10")
    workspace.submit_verdicts({"summary": {"verdict": "fix", "discharged": "2021-03-05"}})
    assert read_omop_rows(workspace.records_directory, "visit_occurrence")[-1][
        "visit_end_date"
    ] == parse_date("2021-03-05")


def test_disputed_document_is_not_exported(workspace):
    workspace.submit_verdicts({"chosen": DATE_CORRECTION})
    assert "2021-05-03" not in workspace.export_sheet("--all", "--reviewer", "B")["chosen"].values()
    workspace.submit_verdicts({"chosen": "ok"}, "B")
    assert workspace.read_note_dates() == ["2021-01-10"]


def test_disputed_header_sends_era_to_review(workspace):
    workspace.submit_verdicts({"chosen": "ok", "labelled": "ok"})
    workspace.submit_verdicts({"labelled": "reject"}, "B")
    assert workspace.read_era()[2:] == ("needs review", [headers.UNCONFIRMED_HEADER_REASON])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"start": "May 2021"}, "column start: this date must have day precision"),
        ({"born": "03/04/1950"}, "is ambiguous"),
        ({"name": "memo"}, "column name: write one of progress note"),
        ({"visit": "home"}, "column visit: write one of inpatient"),
        ({"admitted": "2021-05-03", "discharged": "2021-05-01"}, "discharge is before the admission"),
        ({"start": "2021-05-03", "born": "2022-01-01"}, "birth is after"),
        ({"dose": "5 mg"}, "cannot be changed"),
    ],
)
def test_invalid_header_cell_is_reported(workspace, cells, message):
    assert message in workspace.submit_verdicts({"undated": {"verdict": "fix"} | cells}, exit_code=1)
