import re
import shutil

import numpy as np
import pandas as pd
import pytest
from evaluation.synthetic_study import run_stage, write_study
from playwright.sync_api import sync_playwright
from scipy.spatial.distance import pdist

from intellicare.io.files import read_json
from intellicare.report import aggregates
from intellicare.report.blocks import ReportTable, render_latex, render_markdown
from intellicare.report.published import load_published_tables

pytestmark = pytest.mark.slow

MARKUP = "<b id=pasted>A&B|50%_$x$"
STUDIES = {
    "full": (
        1000,
        "synthetic",
        {
            "prompts": ["full", "no_cohort"],
            "fusion.variants": ["intellicare", "hybrid", "prompt", "no_cohort", "k2"],
            "llm.model": f"/secret/models/{MARKUP}",
        },
    ),
    "tiny": (
        26,
        "mimic3",
        {"data.source": "mimic3", "data.path": "/secret/mimic", "data.rules": "paper", "llm.samples": 0},
    ),
    "mistral": (
        200,
        "mimic4",
        {
            "data.source": "mimic4",
            "data.path": "/secret/mimic",
            "data.rules": "paper",
            "tasks": ["mortality"],
            "seeds": [0],
            "llm.model": "mistralai/Mistral-7B-Instruct-v0.3",
        },
    ),
}


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    directories = {name: tmp_path_factory.mktemp(name) for name in STUDIES}
    for name, (stay_count, source, overrides) in STUDIES.items():
        write_study(directories[name], stay_count, overrides, source)
        run_stage("evaluate", directories[name])
        run_stage("report", directories[name])
    return directories


def read_report_files(directory):
    return {
        file.name: file.read_text("utf-8") for file in (directory / "report").rglob("*") if file.is_file()
    }


def test_report_contains_no_ids_texts_or_paths(studies):
    for directory in studies.values():
        assert not any(
            "secret" in text or str(directory) in text for text in read_report_files(directory).values()
        )
        assert not re.search(r"\b(nan|None)\b", read_report_files(directory)["tables.md"])


def test_synthetic_results_are_labelled_in_every_file(studies):
    assert all("synthetic data" in text.lower() for text in read_report_files(studies["full"]).values())
    assert not any(
        "synthetic data" in text.lower() for text in read_report_files(studies["mistral"]).values()
    )


def test_report_is_deterministic(studies, tmp_path):
    copied_directory = shutil.copytree(studies["mistral"], tmp_path / "elsewhere")
    run_stage("report", copied_directory)
    assert read_report_files(copied_directory) == read_report_files(studies["mistral"])


def test_verdicts_and_findings_match_the_metrics(studies):
    full, tiny, mistral = (read_report_files(studies[name]) for name in STUDIES)
    declared = read_json(studies["full"] / "metrics/differences.json")["los"]["declared"]
    assert (
        declared["verdict"] == "better" and "Adding the analyses beats the prompt alone" in full["index.html"]
    )
    assert f"95% interval {100 * declared['low']:+.2f} to {100 * declared['high']:+.2f}" in full["index.html"]
    assert "conditional on the patient coming back" in full["index.html"]
    assert "disagree less with cohort lines" in full["index.html"]
    assert "| full | 100,000 | \\<11 | 4,000 | 200,000 | 1,000 |" in full["tables.md"]
    assert {"sweep.svg", "calibration.svg", "decision.svg", "cohorts.svg", "differences-los.svg"} <= set(full)
    assert "Does the language model help?" not in tiny["index.html"]
    assert "Length of stay (retrospective)" in full["index.html"]
    assert ">Too few events to tell</h3>" in mistral["index.html"]
    assert "prompts=[full,no_cohort]" in mistral["index.html"]


def test_report_shows_matching_published_table_and_deviations(studies):
    full, tiny, mistral = (read_report_files(studies[name])["index.html"] for name in STUDIES)
    assert "Beside the paper" not in full
    assert "67.66±0.79" in tiny and "66.07±1.32" in tiny  # Tables 2 and 4
    assert "26 stays, not its 9,582" in tiny and "the language model is not its Llama" in tiny
    assert "76.71±0.73" in mistral and "69.66±1.32" in mistral and "77.01±0.13" not in mistral
    assert "the language model is not its" not in mistral
    assert {number: len(table) for number, table in load_published_tables().items()} == {
        2: 11,
        3: 11,
        4: 13,
        5: 4,
        6: 4,
    }


def test_page_has_no_external_requests_console_output_or_overflow(studies):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no chromium or google-chrome on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        page, requests, console_errors = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: console_errors.append(message.text))
        page.on("pageerror", console_errors.append)
        page_urls = [(directory / "report/index.html").as_uri() for directory in studies.values()]
        for page_url in reversed(page_urls):
            page.goto(page_url)
            page.evaluate("document.querySelectorAll('details').forEach(block => block.open = true)")
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            for width in (375, 1280):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(
                "[...document.querySelectorAll('.scroll')].every(e => e.scrollWidth <= e.clientWidth)"
            )
        assert MARKUP in page.inner_text("main") and page.locator("#pasted").count() == 0
        browser.close()
    assert {url for url in requests if not url.startswith("data:")} == set(page_urls)
    assert console_errors == []


def test_markdown_and_latex_escape_special_characters():
    table = ReportTable("Title", ["Model"], [[MARKUP + "\n\\end"]])
    assert r"| \<b id=pasted\>A\&B\|50%\_\$x\$ \\end |" in render_markdown(table, "")
    assert r"A\&B\textbar{}50\%\_\$x\$ \textbackslash{}end \\" in render_latex(table, "")


def test_mean_pairwise_distance_matches_scipy():
    vectors = np.random.default_rng(0).normal(size=(5, 4, 8))
    vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    assert aggregates.compute_mean_pairwise_distance(vectors) == pytest.approx(
        [pdist(stay, "cosine").mean() for stay in vectors]
    )


def test_density_grid_omits_cells_below_min_count():
    positions = pd.Series([np.zeros(8)] * 11 + [np.full(8, 9.0)] * 10 + [None] * 20)
    assert aggregates.compute_density_grid(positions).sum() == 11
    assert aggregates.compute_density_grid(positions[1:]) is None
