"""An estimate of the tokens and duration of `llm_score`, from timing a random subset of its prompts."""

import random
import time
from pathlib import Path
from typing import NamedTuple

from intellicare.compute_config import ComputeConfig
from intellicare.io.files import read_json
from intellicare.llm.answer_scores import create_scoring_job, score_answers
from intellicare.llm.config import LlmConfig
from intellicare.prompts.build import build_question_prompts
from intellicare.text_models.config import LlmScoreConfig
from intellicare.text_models.llm_score import build_question, open_scoring_session
from intellicare.text_models.task_inputs import iterate_task_inputs


class LlmScoreEstimate(NamedTuple):
    prompt_count: int  # distinct prompts, over all tasks
    cached_count: int  # including the timed prompts
    remaining_tokens: int  # of the prompts; nothing is generated
    remaining_seconds: float  # excluding the time to load the model


def estimate_llm_score(
    artifacts: Path, tasks: list[str], config: LlmScoreConfig, settings: LlmConfig, compute: ComputeConfig
) -> LlmScoreEstimate:
    counts, rng = read_json(artifacts / "counts.json"), random.Random(0)
    prompt_count, remaining_count, remaining_tokens, remaining_seconds = 0, 0, 0, 0.0
    with open_scoring_session(settings, compute) as session:
        for task, visits, events in iterate_task_inputs(artifacts, tasks):
            question, answers = build_question(
                task,
                counts["tasks"][task]["description"],
                counts["prediction_time"],
                config.questions.get(task),
            )
            prompts = build_question_prompts(visits, events, question, session.prompt_tokenizer)
            prompt_count += len(set(prompts))
            job = create_scoring_job(session, answers)
            if not (requests := job.find_missing_requests(prompts)):
                continue
            # Time half a batch, since a smaller one would underestimate the throughput.
            timed_count = min(len(requests), max(1, job.load_backend(requests).width // 2))
            missing_prompts = [request.prompt for request in rng.sample(requests, len(requests))]
            start_time = time.perf_counter()
            score_answers(session, missing_prompts[:timed_count], answers)
            seconds_per_prompt = (time.perf_counter() - start_time) / timed_count
            remaining_prompts = missing_prompts[timed_count:]
            remaining_count += len(remaining_prompts)
            remaining_tokens += sum(session.prompt_tokenizer.count_tokens(remaining_prompts))
            remaining_seconds += seconds_per_prompt * len(remaining_prompts)
    return LlmScoreEstimate(prompt_count, prompt_count - remaining_count, remaining_tokens, remaining_seconds)
