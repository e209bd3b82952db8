"""The benchmark registry. A benchmark whose data is absent returns an empty dict."""

from collections.abc import Callable
from functools import partial

from intellicare.errors import InputError
from intellicare.records.evaluation import (
    acceptance,
    external_datasets,
    histories,
    links,
    negation,
    questions,
    spans,
)
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.evaluation.scorers import Scores
from intellicare.records.training.corpus_sampler import CORPUS_WEIGHTS

MAX_CASE_COUNT = 500  # per benchmark; covers PubMedQA's entire official test set
KNOWLEDGE_BENCHMARKS = ("pubmedqa", "medmcqa")  # slow, and unrelated to the default training mix

BENCHMARKS: dict[str, Callable[[EvaluationRun], Scores]] = {
    **{f"mentions_{corpus}": partial(spans.evaluate_mentions, corpus=corpus) for corpus in CORPUS_WEIGHTS},
    "negex": negation.evaluate_negex,
    "attributes_maccrobat": partial(spans.evaluate_attributes, corpus="maccrobat", max_cases=MAX_CASE_COUNT),
    "attributes_own": partial(spans.evaluate_attributes, corpus="own", max_cases=MAX_CASE_COUNT),
    "sections_mts_dialog": partial(
        questions.evaluate_task, corpus="mts_dialog", task="section", max_cases=MAX_CASE_COUNT
    ),
    "sections_aci_bench": partial(
        questions.evaluate_task, corpus="aci_bench", task="section", max_cases=MAX_CASE_COUNT
    ),
    "links_bc5cdr": partial(links.evaluate_bc5cdr, max_cases=MAX_CASE_COUNT),
    "links_ccda": partial(links.evaluate_ccda, max_cases=MAX_CASE_COUNT),
    "pubmedqa": partial(questions.evaluate_task, corpus="pubmedqa", task="yes_no", max_cases=MAX_CASE_COUNT),
    "medmcqa": partial(questions.evaluate_task, corpus="medmcqa", task="choice", max_cases=MAX_CASE_COUNT),
    "questions_notes": partial(questions.evaluate_all_tasks, corpus="notes", max_cases=40),
    "questions_own": partial(questions.evaluate_all_tasks, corpus="own", max_cases=MAX_CASE_COUNT),
    "histories": histories.evaluate_histories,
    "eras_written": histories.evaluate_written_histories,
    "eras_ccda": external_datasets.evaluate_ccda,
    "eras_synthea": external_datasets.evaluate_synthea,
    "eras_maccrobat": external_datasets.evaluate_maccrobat,
    **{
        f"accepted_{corpus}": partial(acceptance.evaluate_acceptance, corpus=corpus)
        for corpus in CORPUS_WEIGHTS
    },
}


def select_benchmarks(names: list[str]) -> list[str]:
    """Return the validated `names`, or all benchmarks but `KNOWLEDGE_BENCHMARKS` if `names` is empty."""
    if unknown := [name for name in names if name not in BENCHMARKS]:
        raise InputError(f"evaluation.benchmarks: {unknown[0]!r} is not one of {', '.join(BENCHMARKS)}")
    return names or [name for name in BENCHMARKS if name not in KNOWLEDGE_BENCHMARKS]
