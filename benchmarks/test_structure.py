"""Benchmark `records structure` against medspaCy: pages a minute, including start-up, and F1 on MACCROBAT.

`make records` must have run, or INTELLICARE_RECORDS_MODEL must name a model directory. The peer needs

    uv venv --python 3.11 .benchmarks/medspacy
    uv pip install --python .benchmarks/medspacy medspacy==1.3.1 'numpy<2'

It matches a dictionary of MACCROBAT's training terms, and runs its section detection and ConText, in one
process for each core. Unlike `records structure`, it extracts no attributes or headers and assigns no codes.
"""

import itertools
import json
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import record_support
import support

from intellicare.records import output_directory
from intellicare.records.evaluation.dictionary import DictionaryBaseline
from intellicare.records.evaluation.scorers import score_spans
from intellicare.records.extraction.tagger.loading import load_tagger
from intellicare.records.training import corpora
from intellicare.records.training.proposals import tag_documents

MODEL = record_support.TUNED_MODEL
PEER_PYTHON = support.ROOT / ".benchmarks/medspacy/bin/python"
PAGE_COUNT, PAGE_LENGTH = int(os.environ.get("INTELLICARE_BENCHMARK_PAGES", 1000)), 2600
PAGES_PER_PATIENT = 10

PEER_SCRIPT = """
import json, sys
import medspacy
from loguru import logger
from medspacy.ner import TargetRule

logger.remove()
terms, texts = json.load(sys.stdin)
nlp = medspacy.load()
nlp.add_pipe("medspacy_sectionizer")
nlp.get_pipe("medspacy_target_matcher").add([TargetRule(term, kind) for kind, term in terms])
spans = [[(span.label_, span.start_char, span.end_char) for span in doc.ents] for doc in nlp.pipe(texts)]
json.dump(spans, sys.stdout)
"""


@pytest.fixture
def settings(tmp_path):
    return record_support.create_settings(
        tmp_path, {"corpora.path": str(support.require_open_data("records"))}
    )


def load_reports(settings, split):
    return corpora.load_corpora(settings.corpora, split, ["maccrobat"])["maccrobat"].documents


@pytest.fixture
def pages(settings):
    """Cut the case reports into pages. They fill about 220, so each further pass cuts at other offsets.

    No two pages are equal, because `records structure` tags equal texts only once.
    """
    source = "\n".join(
        report.text for split in ("train", "valid") for report in load_reports(settings, split)
    )
    passes = (
        textwrap.wrap(source[offset:], PAGE_LENGTH, replace_whitespace=False)[:-1]
        for offset in itertools.count(0, PAGE_LENGTH // 7)
    )
    distinct_pages = {}
    for page in itertools.chain.from_iterable(passes):
        distinct_pages[page] = None
        if len(distinct_pages) == PAGE_COUNT:
            return list(distinct_pages)


def time_processes(benchmark, function, *arguments, **options):
    """Time one call of `function`, and record the CPU time of the processes that it waits for."""
    start = os.times()
    benchmark.pedantic(function, arguments, options, rounds=1)
    end = os.times()
    cpu_seconds = end.children_user + end.children_system - start.children_user - start.children_system
    benchmark.extra_info["cpu_seconds"] = round(cpu_seconds, 1)


def record_results(benchmark, reports, spans):
    expected = [[mention[:3] for mention in report.mentions] for report in reports]
    f1 = score_spans(expected, [[tuple(span[:3]) for span in report_spans] for report_spans in spans])["f1"]
    benchmark.extra_info |= {"f1": f1, "pages_per_minute": round(60 * PAGE_COUNT / benchmark.stats["mean"])}
    print(benchmark.extra_info)
    assert f1 > 0.3


@pytest.mark.benchmark(group="structure")
@pytest.mark.skipif(not (MODEL / "tagger").exists(), reason="`make records` has not been run")
def test_structure_ours(benchmark, settings, pages, tmp_path):
    for index, page in enumerate(pages):
        file = tmp_path / f"in/{index // PAGES_PER_PATIENT}/{index}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page)
    command = [Path(sys.executable).with_name("intellicare"), "records", "structure", "in", "--out", "out"]
    command += ["--model", MODEL]
    for file in support.require_open_data("records").glob("rxnorm_partial/*.tsv"):
        command += ["--vocabulary", file]
    time_processes(benchmark, subprocess.run, command, cwd=tmp_path, check=True)
    assert len(output_directory.read_rows(tmp_path / "out/mentions.parquet", ["code"])) > 20 * PAGE_COUNT
    reports = load_reports(settings, "valid")
    record_results(benchmark, reports, tag_documents(load_tagger(MODEL, settings.compute), reports))


@pytest.mark.benchmark(group="structure")
@pytest.mark.skipif(not PEER_PYTHON.exists(), reason="medspaCy's environment has not been created")
def test_structure_peer(benchmark, settings, pages):
    training_reports = load_reports(settings, "train")
    dictionary = DictionaryBaseline(training_reports)
    terms = {
        (kind, report.text[start:end])
        for report in training_reports
        for kind, start, end in dictionary.find_spans(report)
    }

    def run_peer(texts):
        request = json.dumps([sorted(terms), texts])
        return json.loads(subprocess.check_output([PEER_PYTHON, "-c", PEER_SCRIPT], input=request, text=True))

    def run_in_parallel(process_count):
        with ThreadPoolExecutor(process_count) as executor:
            return list(
                executor.map(run_peer, (pages[index::process_count] for index in range(process_count)))
            )

    time_processes(benchmark, run_in_parallel, os.process_cpu_count())
    reports = load_reports(settings, "valid")
    record_results(benchmark, reports, run_peer([report.text for report in reports]))
