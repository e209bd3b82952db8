import json
import re
import shutil
import stat
from datetime import date, timedelta

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from intellicare.cli import main
from intellicare.records import output_directory, schema
from intellicare.records.export.timeline.content import build_content
from intellicare.records.export.timeline.excerpts import EXCERPT_CONTEXT_LENGTH, ExcerptBuilder
from intellicare.records.export.timeline.page import make_file_names, write_timelines
from intellicare.records.manifest import Manifest, write_manifest

MARKUP = "</script><img id=pasted src=x onerror=alert(1)><!--<script>&amp;{{7*7}}"
FILLER = "The rest of the examination is unchanged. " * 10


class HistoryBuilder:
    """Builds the rows of a records directory, locating spans by their text."""

    def __init__(self):
        self.rows = {name: [] for name in ("documents", *schema.VALUES)}

    def add_document(self, document_date, text, patient="p1", **columns):
        index = len(self.rows["documents"])
        row = {
            "patient_id": patient,
            "document_id": f"d{index}",
            "file": f"note{index}.txt",
            "first_page": 1,
        }
        self.rows["documents"].append(
            row | {"text": text, "date": document_date, "type": "progress note"} | columns
        )

    def _find_span(self, text):
        row = next(row for row in reversed(self.rows["documents"]) if text in row["text"])
        start = row["text"].index(text)
        return {"document_id": row["document_id"], "start": start, "end": start + len(text)}

    def _add_row(self, table, row):
        patient = self.rows["documents"][-1]["patient_id"]
        self.rows[table].append({"patient_id": patient, "origin": "model", "status": "accepted"} | row)

    def add_mention(self, kind, text, **columns):
        self._add_row(
            "mentions", {"kind": kind, "text": text, "subject": "patient"} | self._find_span(text) | columns
        )

    def add_value(self, table, *quotations, **columns):
        self._add_row(table, {"spans": [self._find_span(text) for text in quotations]} | columns)

    def add_era(self, drug, start, end, *quotations, **columns):
        for side, endpoint in (("start", start), ("end", end)):
            columns |= zip((side, f"{side}_precision", f"{side}_is_true"), endpoint or (), strict=False)
        self.add_value("drug_eras", *quotations, drug=drug, **columns)

    def write(self, directory, synthetic=True):
        write_manifest(directory, Manifest(synthetic=synthetic))
        for name, table_schema in ({"documents": schema.DOCUMENTS} | schema.VALUES).items():
            if self.rows[name]:
                output_directory.write_rows(self.rows[name], table_schema, directory / f"{name}.parquet")
        return directory


def build_history():
    builder = HistoryBuilder()
    text = "😀\U0001d4b3 Hypertension.\r\n"
    text += "Start enalapril today. On metformin since 2018.\nNo asthma. Mother had gout."
    builder.add_document(date(2019, 3, 4), text, born=date(1961, 5, 2), sex="female", visit_type="outpatient")
    builder.add_mention("conditions", "Hypertension")
    builder.add_mention("conditions", "asthma", negated=True)
    builder.add_mention("conditions", "gout", subject="family")
    builder.add_mention("medications", "enalapril", drug="enalapril", dose="10 mg")
    for visit_index, (a1c, pressure) in enumerate(
        [("8.4", "158/96"), ("7.6", "144/90"), ("71", "138/84"), ("6.9", "128/80")]
    ):
        text = f"HbA1c {a1c}%. BP {pressure}. Continue metformin for hypertension."
        builder.add_document(date(2019, 9, 1) + timedelta(300 * visit_index), text, visit_type="outpatient")
        builder.add_mention(
            "labs", "HbA1c", value=a1c, unit="%", status="suppressed" if a1c == "71" else "accepted"
        )
        builder.add_mention(
            "vitals", "BP", value=pressure, unit="mmHg", status="accepted" if visit_index else "needs review"
        )
        builder.add_mention("conditions", "hypertension")
    text = (
        f"{FILLER}\fStopped 💊 enalapril in June 2020 for a dry cough; took amlodipine afterwards. {FILLER}"
        "Seizure in 2021. Main diagnosis: type 2 diabetes. Appendectomy. HbA1c 52 mmol/mol. Troponin <0.01."
    )
    stay = {"admitted": date(2022, 8, 1), "discharged": date(2022, 9, 9), "visit_type": "inpatient"}
    builder.add_document(date(2022, 9, 9), text, type="discharge summary", first_page=7, **stay)
    builder.add_mention("procedures", "Appendectomy", status="needs review")
    builder.add_mention("labs", "HbA1c", value="52", unit="mmol/mol")
    builder.add_mention("labs", "Troponin", value="<0.01")
    start, end = (date(2019, 3, 4), "day", True), (date(2020, 6, 1), "month", True)
    quotations = ("Start enalapril today", "enalapril in June 2020")
    builder.add_era(
        "enalapril", start, end, *quotations, stopped=True, stop_reason="dry cough", confidence=0.97
    )
    builder.add_era(
        "metformin", (date(2018, 1, 1), "year", True), (date(2022, 2, 17), "day", False), "metformin"
    )
    known_use_dates = [(date(2020, 7, 1), "day", False), (date(2022, 9, 9), "day", False)]
    builder.add_era("amlodipine", *known_use_dates, "amlodipine", stopped=True, status="needs review")
    reversed_dates = [(date(2021, 12, 1), "day", True), (date(2021, 2, 1), "day", True)]
    builder.add_era("aspirin", *reversed_dates, status="suppressed", reasons=["it ends before it starts"])
    builder.add_era("digoxin", (date(1066, 1, 1), "day", True), None, status="suppressed")
    builder.add_era("heparin", None, (date(2022, 9, 9), "day", True), stopped=True)
    builder.add_era("codeine", None, None, stopped=True)
    builder.add_value(
        "events", "Seizure in 2021", concept="seizure", date=date(2021, 1, 1), date_precision="year"
    )
    diagnosis = {"concept": "primary diagnosis", "value": "type 2 diabetes", "date": date(2022, 9, 9)}
    builder.add_value("attributes", "type 2 diabetes", **diagnosis)
    builder.add_document(None, "Complains of eczema.", type="letter")
    builder.add_mention("conditions", "eczema")
    return builder


def build_long_history(document_count):
    builder = HistoryBuilder()
    for index in range(document_count):
        builder.add_document(
            date(2000, 1, 1) + timedelta(index), f"Sodium {130 + index % 15}. Finding {index}."
        )
        builder.add_mention("labs", "Sodium", value=str(130 + index % 15))
        builder.add_mention("conditions", f"Finding {index}")
    return builder


def read_embedded_content(file):
    return json.loads(re.search(r'id="content">(.*?)</script>', file.read_text("utf-8"), re.S)[1])


def run_timeline(*arguments):
    return CliRunner().invoke(main, ["records", "timeline", *map(str, arguments)])


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium or google-chrome on PATH")
    with sync_playwright() as playwright:
        chromium_browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        yield chromium_browser.new_page(offline=True, timezone_id="America/Los_Angeles")
        chromium_browser.close()


@pytest.fixture
def open_timeline(browser, tmp_path):
    """Return a function that opens a history's page. On teardown, assert no other request or log message."""
    requests, errors = [], []
    listeners = {
        "request": lambda request: requests.append(request.url),
        "console": lambda message: errors.append(message.text),
        "pageerror": lambda error: errors.append(error),
    }

    def open_page(builder):
        [file] = write_timelines(builder.write(tmp_path))
        browser.set_viewport_size({"width": 1280, "height": 800})
        browser.goto(file.as_uri())
        return browser

    for event, listener in listeners.items():
        browser.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        browser.remove_listener(event, listener)
    assert requests == [browser.url] and errors == []


@pytest.mark.slow
def test_eras_render_endpoints_precision_reason_and_status(open_timeline):
    page = open_timeline(build_history())
    rendered_eras = page.evaluate(
        """Object.fromEntries([...document.querySelectorAll('#eras .era')].map(lane => {
            const body = lane.querySelector('.body'), style = getComputedStyle(body);
            return [lane.querySelector('.name span').textContent, {
                ends: body.className, coarse: lane.querySelectorAll('.whisker').length,
                words: lane.querySelector('.caption').textContent.trim(),
                pattern: style.backgroundImage.split('(')[0],
                box: lane.querySelector('.bar').getBoundingClientRect(),
            }];
        }))"""
    )
    assert {name: (era["ends"], era["coarse"], era["pattern"]) for name, era in rendered_eras.items()} == {
        "metformin": ("body true-start known-end", 1, "none"),
        "enalapril": ("body true-start true-end", 1, "none"),
        "amlodipine": ("body known-start known-end", 0, "repeating-linear-gradient"),
        "aspirin": ("body true-start true-end", 0, "linear-gradient"),
        "heparin": ("body known-start true-end", 0, "none"),
    }
    assert rendered_eras["enalapril"]["words"] == "started 4 Mar 2019; stopped Jun 2020; reason: “dry cough”"
    assert rendered_eras["amlodipine"]["words"].endswith(
        "last known use 9 Sep 2022; stopped, date unknown needs review"
    )
    tick = page.locator("#axis span", has_text=re.compile("^(Jan )?2018$")).bounding_box()
    assert rendered_eras["metformin"]["box"]["left"] == pytest.approx(tick["x"] + tick["width"] / 2, abs=1)
    assert rendered_eras["enalapril"]["box"]["right"] == pytest.approx(
        rendered_eras["amlodipine"]["box"]["left"], abs=1
    )
    assert "Outside these dates: started 1 Jan 1066" in page.inner_text("#eras")
    assert "synthetic" in page.inner_text("header")

    page.uncheck("[value=suppressed]")
    page.fill("#from", "2020-07-01")
    assert "aspirin" not in page.inner_text("#eras") and page.locator("#eras .bar").count() == 3
    page.set_viewport_size({"width": 375, "height": 800})
    page.wait_for_selector("#axis span:nth-child(4)", state="detached")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.slow
def test_values_render_in_their_sections_and_open_by_keyboard(open_timeline):
    page = open_timeline(build_history())

    def get_lane_names(section):
        return page.locator(f"#{section} .name").all_text_contents()

    assert get_lane_names("conditions") == ["Hypertension \xd75"]
    assert get_lane_names("others") == ["asthma negated", "gout a relative's"]
    assert get_lane_names("undated") == [
        "letter visits and documents",
        "codeine drug eras",
        "eczema conditions",
    ]
    assert get_lane_names("measurements") == [
        "HbA1c % · \xd74",
        "BP mmHg · \xd74",
        "HbA1c mmol/mol",
        "Troponin not plotted",
    ]
    plot = page.locator(".plot").first
    assert plot.locator(".scale").all_text_contents() == ["6.9", "8.4"]  # without the suppressed 71
    heights = [dot.bounding_box()["y"] for dot in plot.locator(".dot[data-status=accepted]").all()]
    assert len(set(heights)) == 3 and heights == sorted(heights)

    page.locator("#eras .name", has_text="metformin").focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.locator("dialog mark").all_text_contents() == [
        "Start enalapril today",
        "enalapril in June 2020",
    ]
    assert "page 8" in page.inner_text("dialog") and "Appendectomy" not in page.inner_text("dialog")
    page.get_by_text("Whole document").click()
    assert "Appendectomy" in page.inner_text("dialog")
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.ariaLabel").startswith("enalapril: started 4 Mar 2019")
    page.click("#events .dot")
    assert page.inner_text("dialog mark") == "Seizure in 2021"


@pytest.mark.slow
def test_markup_in_values_is_escaped(open_timeline):
    builder = HistoryBuilder()
    builder.add_document(date(2020, 1, 1), f"a {MARKUP} b", MARKUP, file=MARKUP, provider=MARKUP, sex=MARKUP)
    builder.add_mention("labs", MARKUP, value=MARKUP, unit=MARKUP, reasons=[MARKUP])
    builder.add_era(MARKUP, (date(2020, 1, 1), "day", True), None, MARKUP, stop_reason=MARKUP)
    page = open_timeline(builder)
    page.click("#eras .name")
    assert page.text_content("h1") == page.text_content("dialog mark") == MARKUP
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2
    assert "default-src 'none'" in page.get_attribute("meta[http-equiv]", "content")


@pytest.mark.slow
def test_long_history_is_paginated_and_searchable(open_timeline):
    page = open_timeline(build_long_history(2000))
    assert page.locator("main *").count() < 1200
    page.click("#conditions .more")
    assert page.locator("#conditions .lane").count() == 80
    page.fill("#find", "finding 1999")
    page.click("#conditions .dot")
    assert page.inner_text("dialog mark") == "Finding 1999"


@pytest.mark.slow
def test_undated_history_renders_as_list(open_timeline):
    builder = HistoryBuilder()
    builder.add_document(None, "")
    assert open_timeline(builder).locator("section").all_inner_texts()[0].startswith("Undated")


def test_large_document_embeds_only_prefix_and_span_context(tmp_path):
    builder = HistoryBuilder()
    builder.add_document(date(2020, 1, 1), f"{FILLER}\f" * 3000 + "Has gout. " + FILLER * 100)
    builder.add_mention("conditions", "gout")
    [file] = write_timelines(builder.write(tmp_path))
    assert file.stat().st_size < 40_000
    assert read_embedded_content(file)["sections"][1]["lanes"][0]["items"][0]["quotations"][0][1] == 3001


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.text("a😀\f\n", max_size=9), st.lists(st.tuples(st.integers(0, 2500), st.integers(0, 50))))
def test_segments_reconstruct_every_span_and_its_context(fragment, locations):
    text = "".join(f"{fragment}{number}" for number in range(900))
    excerpts = ExcerptBuilder([{"document_id": "d", "text": text, "first_page": 1}])
    spans = [{"document_id": "d", "start": start, "end": start + length} for start, length in locations]
    quotations = [excerpts.add_spans([span])[0] for span in spans]
    [segments] = excerpts.split_segments()
    for span, (_, _, first, start, end, last) in zip(spans, quotations, strict=True):
        assert "".join(segments[start:end]) == text[span["start"] : span["end"]]
        assert (
            "".join(segments[first:last])
            == text[max(span["start"] - EXCERPT_CONTEXT_LENGTH, 0) : span["end"] + EXCERPT_CONTEXT_LENGTH]
        )


@pytest.mark.parametrize(
    ("value", "unit", "numbers"),
    [("98%", None, [98]), ("-.5 SD", "SD", [-0.5]), ("120 / 80", None, [120, 80]), ("0", None, [0])]
    + [(value, None, None) for value in ("1,200", "<5", "3-5", "1/2", "nan", "1e999", "2+", None)],
)
def test_only_plain_numbers_are_plotted(tmp_path, value, unit, numbers):
    builder = HistoryBuilder()
    builder.add_document(date(2020, 1, 1), "Test")
    builder.add_mention("labs", "Test", value=value, unit=unit)
    [file] = write_timelines(builder.write(tmp_path))
    assert read_embedded_content(file)["sections"][1]["lanes"][0]["items"][0].get("numbers") == numbers


def test_file_names_are_safe_and_distinct():
    names = make_file_names(["p1", "Ab", "aB", "../x", "a b", "a_b", "CON", "-rf", "名前", "x" * 300, ".."])
    assert names["p1"] == "p1.html" and names["CON"] != "CON.html"
    assert len({name.lower() for name in names.values()}) == len(names)
    assert all(re.fullmatch(r"\w[\w.-]{,80}", name, re.ASCII) for name in names.values())


def test_command_writes_one_private_page_per_patient(tmp_path):
    builder = HistoryBuilder()
    for patient, finding in (("p1", "gout"), ("p2", "eczema"), ("p1", "asthma")):
        builder.add_document(date(2020, 1, 1), f"Has {finding}.", patient)
        builder.add_mention("conditions", finding)
    records_directory = builder.write(tmp_path / "out", synthetic=False)
    assert (
        run_timeline(records_directory).output == f"Wrote 2 timelines to {records_directory / 'timelines'}\n"
    )
    files = [records_directory / "timelines" / name for name in ("", "p1.html", "p2.html")]
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o700, 0o600, 0o600]
    matches = [
        set(re.findall("gout|eczema|asthma|is <b>synthetic", file.read_text("utf-8"))) for file in files[1:]
    ]
    assert matches == [{"gout", "asthma"}, {"eczema"}]

    assert run_timeline(records_directory, "--patient", "p2", "--out", tmp_path / "one.html").exit_code == 0
    assert (tmp_path / "one.html").read_bytes() == files[2].read_bytes()
    assert "there are 2 patients" in run_timeline(records_directory, "--out", tmp_path / "two.html").output
    unknown_patient_result = run_timeline(records_directory, "--patient", "p1", "--patient", "MRN77")
    assert (
        unknown_patient_result.exit_code == 1
        and "--patient number 2" in unknown_patient_result.output
        and "MRN77" not in unknown_patient_result.output
    )
    assert "was not made by" in run_timeline(tmp_path).output


def test_coded_entry_uses_its_own_date_and_precision_or_is_undated():
    builder = HistoryBuilder()
    builder.add_document(date(2024, 6, 10), "pancreatitis, appendectomy, asthma", status="accepted")
    dates = {"date": date(2009, 1, 1), "date_precision": "year"}
    dates |= {"end_date": date(2010, 5, 1), "end_date_precision": "month"}
    builder.add_mention("conditions", "pancreatitis", origin="coded", entry_status="ended", **dates)
    builder.add_mention("procedures", "appendectomy", origin="coded")
    builder.add_mention("conditions", "asthma")
    schemas = {"documents": schema.DOCUMENTS} | schema.VALUES
    rows = {
        name: [dict.fromkeys(schemas[name].names) | row for row in builder.rows[name]] for name in schemas
    }
    items = {
        (section["id"], lane["name"]): lane["items"][0]
        for section in build_content(rows["documents"], rows)["sections"]
        for lane in section["lanes"]
    }
    pancreatitis = items["conditions", "pancreatitis"]
    assert pancreatitis["when"] == "2009" and pancreatitis["days"][1] - pancreatitis["days"][0] == 364
    assert pancreatitis["facts"][:2] == ["Status: ended", "Ended: May 2010"]
    assert items["undated", "appendectomy"]["when"] == "No date"
    assert items["conditions", "asthma"]["when"] == "10 Jun 2024"
