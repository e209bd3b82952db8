"""The review application in a real browser. The tests share one browser, and one server that reloads."""

import shutil

import pytest
import record_review
from PIL import Image
from playwright.sync_api import expect
from record_review import (
    NOTES,
    export_rows,
    make_mention,
    parse_date,
    read_final_rows,
    read_omop_rows,
    run_review,
    submit_verdicts,
    write_proposals,
)
from review_app import ReviewPage, ReviewServer, launch_browser

from intellicare.records import output_directory, schema
from intellicare.records.review import log
from intellicare.records.review.labelled import read_labelled_documents

pytestmark = pytest.mark.slow

MARKUP = "</script><img id=pasted src=x onerror=alert(1)>"
UNICODE_TEXT = f"😀\U0001d4b3 {MARKUP}\r\nHas 😀 chronic gout and asthma."


def reset_directory(directory, notes=NOTES, audit_rate=0, second_read_rate=0, **rows):
    shutil.rmtree(directory, ignore_errors=True)
    write_proposals(directory, notes, **rows)
    record_review.write_uncertainty(directory)
    run_review("apply", directory, "--audit-rate", audit_rate, "--second-read-rate", second_read_rate)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("review") / "out"
    (path.parent / "input" / "p1").mkdir(parents=True)
    reset_directory(path)
    return path


@pytest.fixture(scope="module")
def server(directory):
    with ReviewServer(directory, "B", "--documents", directory.parent / "input") as running_server:
        yield running_server


@pytest.fixture(scope="module")
def shared_page():
    if not (shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium or google-chrome on PATH")
    with launch_browser() as browser:
        yield ReviewPage(browser)


@pytest.fixture
def open_app(directory, server, shared_page):
    def open_page(**options):
        reset_directory(directory, **options)
        return shared_page.open(server)

    yield open_page
    assert shared_page.errors == []


def list_actions(directory):
    return list(log.read_verdicts(directory))


def test_queue_advances_on_verdicts_and_undoes_them(open_app, directory):
    app = open_app()
    assert app.read_text(".focus") == "cold" and app.read_text("#text") == NOTES["a"][2]
    assert app.read_text("#progress") == "0 done · 8 left"
    app.press("a")
    assert app.read_field() == "lisinopril" and "1 done · 7 left · about 1 min" in app.read_text("#progress")
    app.press("r")
    assert app.read_text("#panel h2").startswith("Drug era")
    app.press("u")
    assert app.read_text(".focus") == "lisinopril" and "7 left" in app.read_text("#progress")
    app.press("Shift+P")
    rows = read_final_rows(directory)
    assert (rows["cold"]["status"], rows["lisinopril"]["status"]) == ("accepted", "needs review")
    assert "cold" not in export_rows(directory) and list_actions(directory)[0].seconds > 0


def test_filters_restrict_the_queue(open_app):
    mentions = record_review.make_mentions()
    mentions[5] |= {"reasons": ["the model is unsure of its code"], "log_probability": -30.0}
    app = open_app(mentions=mentions)
    app.press("f", "=007", "Enter")
    assert "4 left" in app.read_text("#progress") and "Patient 007" in app.read_text("#document-title")
    app.press("f", "Tab", "Tab", "End", "Escape")
    assert "1 left" in app.read_text("#progress") and app.read_field() == "fever"
    app.press("f", "Tab", "Tab", "Home", "Tab", "=0.3", "Enter")
    assert "1 left" in app.read_text("#progress")
    app.press("f", "Tab", "End", "Escape")
    assert "The queue is empty" in app.read_text("#panel")


def test_one_verdict_covers_all_occurrences(open_app, directory):
    mentions = [
        make_mention("a", "lisinopril", "medications"),
        make_mention("a", "lisinopril", "labs", item_id="other kind"),
        make_mention("b", "Lisinopril", "medications"),
    ]
    app = open_app(mentions=mentions, drug_eras=[])
    if app.read_field("type") == "labs":
        app.press("j")
    app.press("Shift+R")
    assert "was stopped" in app.read_text("dialog")
    app.press("Enter")
    assert "2 done · 1 left" in app.read_text("#progress") and app.read_field("type") == "labs"
    app.press("u")
    assert "0 done · 3 left" in app.read_text("#progress")


def test_span_code_negation_and_subject_are_corrected(open_app, directory):
    app = open_app()
    app.skip_to("diabetes")
    app.press("[", "[", "s")
    assert app.read_field() == "Type 2 diabetes"
    app.press("c", "=type 2 diabetes mellitus without complications", "Enter")
    expect(app.page.locator("#code-name")).to_contain_text("without complications")
    app.press("a", "n", "w", "a", "Shift+P")
    rows = read_final_rows(directory)
    assert (rows["Type 2 diabetes"]["code"], rows["Type 2 diabetes"]["start"]) == ("E11.9", 5)
    assert (rows["fever"]["negated"], rows["fever"]["subject"]) == (True, "family")


def test_added_mentions_have_code_point_offsets_and_reach_omop(open_app, directory):
    app = open_app(notes={"a": ("p1", "2021-03-04", UNICODE_TEXT)}, mentions=[], drug_eras=[])
    app.press("l", "Enter")
    assert MARKUP in app.read_text("#text") and app.page.locator("#pasted").count() == 0
    app.press("/", "=CHRONIC", "Enter", "Shift+ArrowRight", "1", "c", "=m109", "Enter", "a")
    point = app.page.evaluate(
        """() => {
            const node = document.querySelector(".block").lastChild.firstChild, range = new Range();
            range.setStart(node, node.data.indexOf("asthma") + 2);
            range.setEnd(node, range.startOffset + 1);
            return [range.getBoundingClientRect().x, range.getBoundingClientRect().y + 5];
        }"""
    )
    app.page.mouse.dblclick(*point)
    app.press("1", "a", "Shift+P")
    rows = read_final_rows(directory)
    assert {name: row["start"] for name, row in rows.items()} == {
        name: UNICODE_TEXT.index(name) for name in ("chronic gout", "asthma")
    }
    conditions = {
        row["condition_source_value"]: row for row in read_omop_rows(directory, "condition_occurrence")
    }
    assert len(conditions) == 2 and conditions["M10.9"]["condition_start_date"] == parse_date("2021-03-04")


def test_header_violation_shows_while_typing_and_blocks_saving(open_app, directory):
    app = open_app()
    app.press("h", "e", "Tab", "=1950-01-01")
    expect(app.page.locator("#violations .error")).to_contain_text("birth")
    app.press("Enter")
    assert list_actions(directory) == []
    app.press("=2021-03-05", "Enter")
    assert "2021-03-05" in app.read_text("#document-title")


def test_eras_are_edited_split_merged_and_added_on_the_timeline(open_app, directory):
    def read_periods():
        app.press("Shift+P")
        rows = read_omop_rows(directory, "drug_era")
        return sorted((str(row["drug_era_start_date"]), str(row["drug_era_end_date"])) for row in rows)

    app = open_app()
    app.press("t", "e", "Tab", "Tab", "=2020-01-01")
    expect(app.page.locator("#violations")).to_contain_text("end is before the start")
    app.press("=2021-08-05", "Enter", "x", "=2021-04-01", "Tab", "=2021-06-01", "Enter")
    assert read_periods() == [("2021-03-04", "2021-04-01"), ("2021-06-01", "2021-08-05")]
    app.press("m", "Enter")
    assert read_periods() == [("2021-03-04", "2021-08-05")]
    app.press("6", "=Lisinopril", "Tab", "=2022-01-01", "Tab", "=2022-02-01", "Enter")
    assert read_periods() == [("2021-03-04", "2021-08-05"), ("2022-01-01", "2022-02-01")]
    assert app.page.locator("#timeline .bar").count() == 4
    app.page.click("#evidence button")
    expect(app.page.locator(".focus")).to_have_text("lisinopril")


def test_audits_and_second_reads_are_blind_and_counted(open_app, directory, server):
    app = open_app(audit_rate=1, second_read_rate=1)
    app.skip_to("cold")
    first_read = app.read_text("#panel")
    submit_verdicts(directory, "A", {"cold": {"verdict": "fix", "negated": "yes"}})
    app.press("Escape")
    assert app.read_text("#panel") == first_read and app.read_field("negated") == "no"
    assert app.page.locator("#text .negated").count() == 0
    app.press("a", "k")
    assert app.read_field() == "hypertension" and app.read_text("#panel") == first_read  # an audit
    app.press("a", "i")
    status = app.read_text("#status")
    assert "1 of 1 right; 95% interval 2.5% to 100.0%" in status and "0 of 1 blind second read" in status
    assert "2 timed verdicts" in status


def test_third_reviewer_adjudicates(open_app, directory):
    app = open_app()
    sheet = export_rows(directory)
    submit_verdicts(directory, "A", {"cold": "reject"}, sheet=sheet)
    submit_verdicts(directory, "C", {"cold": {"verdict": "fix", "subject": "family"}}, sheet=sheet)
    app.press("q")
    assert "fix subject to family" in app.read_text("#dispute")
    app.press("o", "o", "a", "Shift+P")
    row = read_final_rows(directory)["cold"]
    assert (row["status"], row["subject"]) == ("accepted", "family")


def test_completely_labelled_document_gives_labels_and_recall(open_app, directory):
    app = open_app(mentions=record_review.make_mentions()[:2])
    app.press("/", "=lisinopril", "Enter", "2", "a", "d")
    assert "accepts 2 mentions" in app.read_text("dialog")
    app.press("Enter")
    assert app.page.is_visible("#labelled")
    app.press("i")
    assert "2 of 3 mentions in 1 completely labelled document" in app.read_text("#status")
    ((patient, document),) = read_labelled_documents(directory)
    labelled_texts = [document.text[mention.start : mention.end] for mention in document.mentions]
    assert (patient, labelled_texts) == ("p1", ["hypertension", "cold", "lisinopril"])


@pytest.mark.parametrize("file_format", ["pdf", "tiff"])
def test_long_document_is_windowed_beside_its_page_image(open_app, directory, server, file_format):
    text = "\f".join(f"Sheet {number} mentions gout." for number in range(1, 41))
    app = open_app(notes={"a": ("p1", "2021-03-04", text)}, mentions=[], drug_eras=[])
    columns = {"file": f"p1/a.{file_format}", "last_page": 40}
    first_page, *pages = (Image.new("L", (100 + 10 * index, 400), "white") for index in range(40))
    first_page.save(directory.parent / "input" / columns["file"], save_all=True, append_images=pages)
    for path, table_schema, changes in (
        ("proposed/headers.parquet", schema.HEADERS, columns),
        ("documents.parquet", schema.DOCUMENTS, columns | {"format": "scan"}),
    ):
        rows = [row | changes for row in output_directory.read_rows(directory / path)]
        output_directory.write_rows(rows, table_schema, directory / path)
    app.press("l", "Enter", "g", "=31", "Enter")
    assert "Sheet 31 " in app.read_text("#text") and app.page.locator(".block").count() == 5
    image = app.page.get_by_alt_text("Page 31")
    assert (
        image.evaluate("async (image) => (await image.decode(), image.naturalWidth / image.naturalHeight)")
        == 1
    )
    app.press("PageDown")
    expect(app.page.locator("#text")).to_contain_text("Sheet 34 ")


def test_page_stores_nothing_and_calls_only_its_server(open_app, server):
    app = open_app()
    app.urls.clear()
    app.open(server).press("a", "t", "l", "i")
    paths = {url.removeprefix(server.origin) for url in app.urls if not url.startswith("data:")}
    assert all(path.startswith("/") and "?" not in path and "p1" not in path for path in paths)
    assert app.page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({}, 200),
        ({"Host": "localhost:9"}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Length": str(2**21)}, 413),
    ],
)
def test_server_checks_token_host_and_origin(server, headers, expected_status):
    status, body = server.post("session", **headers)
    assert status == expected_status and ("patients" in body) == (status == 200)


def test_killed_server_loses_no_confirmed_verdict(open_app, directory):
    app = open_app()
    with ReviewServer(directory, "K") as killed_server:
        app.open(killed_server).press("a", "r")
        killed_server.process.kill()
        killed_server.process.wait()
        app.press("a")
        assert "not confirmed" in app.read_text("#message") and "2 done" in app.read_text("#progress")
    with ReviewServer(directory, "K") as restarted_server:
        assert "2 done · 6 left" in app.open(restarted_server).read_text("#progress")
        app.press("u")
        output = restarted_server.stop()
    assert "mentions: 2 accepted" in output and "lisinopril" not in output and "Traceback" not in output
    assert read_final_rows(directory)["cold"]["status"] == "accepted"
