"""Benchmarks of single requests: sections, headers, page boundaries and medical knowledge."""

import json
import statistics
from typing import Any

from intellicare.records.abstraction.masking import MASKED_TASKS
from intellicare.records.abstraction.requests import run_requests
from intellicare.records.evaluation import scorers
from intellicare.records.evaluation.run import EvaluationRun
from intellicare.records.evaluation.scorers import Scores
from intellicare.records.extraction import headers
from intellicare.records.extraction.labels import Example
from intellicare.records.tasks import TASKS
from intellicare.records.training.proposals import ExtractionSystem

_TAGGER_TASKS = ("header", "section", "boundary")


def _predict_answers(system: ExtractionSystem, examples: list[Example]) -> list[Any]:
    questions = [example.question for example in examples]
    if questions[0].task in MASKED_TASKS:
        return [answer.value for answer in run_requests(system.model, system.settings.llm.model, questions)]
    model = system.extractor if questions[0].task in _TAGGER_TASKS else system.model
    return [
        headers.verify_quotations(question, answer.value) if question.task == "header" else answer.value
        for question, answer in zip(questions, model.run_tasks(questions), strict=True)
    ]


def evaluate_task(run: EvaluationRun, corpus: str, task: str, max_cases: int) -> Scores:
    """Score `task` on `corpus`.

    The baseline is the majority training answer or, without a training split, the first option.
    """
    examples = [
        example for example in run.load_held_out_split(corpus).examples if example.question.task == task
    ]
    if not examples:
        return {}
    training_answers = [
        json.dumps(example.answer)
        for example in run.load_training_split(corpus).examples
        if example.question.task == task
    ]
    baselines = {}
    if training_answers:
        baselines["majority"] = lambda sample: [json.loads(statistics.mode(training_answers))] * len(sample)
    elif task == "choice":
        baselines["first_option"] = lambda sample: [1] * len(sample)
    return run.compare_systems(
        examples,
        _predict_answers,
        baselines,
        lambda sample, predicted: scorers.score_task(task, [example.answer for example in sample], predicted),
        max_cases=max_cases,
        include_untuned=not (run.tuned.tagger and task in _TAGGER_TASKS),
    )


def evaluate_all_tasks(run: EvaluationRun, corpus: str, max_cases: int) -> Scores:
    return {task: scores for task in TASKS if (scores := evaluate_task(run, corpus, task, max_cases))}
