"""Running task requests through the back ends and the generation cache that prediction uses."""

import itertools
import json
import math

from intellicare.compute_config import ComputeConfig
from intellicare.llm.config import LlmConfig
from intellicare.llm.generate import LlmSession
from intellicare.llm.interface import Sample
from intellicare.llm.json_reply import find_item_spans
from intellicare.records import tasks
from intellicare.records.inference.model_metadata import read_metadata, verify_files
from intellicare.records.inference.responses import TaskResponse

CONFIDENT_LOG_PROBABILITY = math.log(
    0.9
)  # at or above this log-probability, samples would only repeat the greedy response


def _compute_log_probability(sample: Sample) -> float:
    return -math.log(sample.perplexity) * sample.tokens


def _compute_item_scores(sample: Sample, item_count: int) -> list[float]:
    """Return each array item's log-probability: the sum over the tokens that overlap it.

    A token that overlaps two items counts for both. An item that the token offsets do not cover gets the
    log-probability of the complete response, which is a lower bound.
    """
    boundaries = [0, *(token_end for token_end, _ in sample.scores)]
    tokens = list(zip(boundaries, sample.scores, strict=False))
    return [
        sum(score for token_start, (token_end, score) in tokens if token_start < end and token_end > start)
        if end <= boundaries[-1]
        else _compute_log_probability(sample)
        for start, end in find_item_spans(sample.text, item_count)
    ]


class Model:
    """Loads the weights once, at the first request that misses the generation cache."""

    def __init__(self, settings: LlmConfig, compute: ComputeConfig) -> None:
        verify_files(settings.model)
        self.settings, self.session = settings, LlmSession(settings, compute)
        self.include_instruction = not (read_metadata(settings.model) or {}).get("compact")

    def run_tasks(self, requests: list[tasks.TaskRequest], *, sampled: bool = False) -> list[TaskResponse]:
        """Return the greedy response to each request; with `sampled`, also sample the uncertain ones.

        Pass thousands of requests at once: they are batched and share common prefixes.
        """

        def get_schema_key(index: int) -> str:
            return json.dumps(tasks.TASKS[requests[index].task].schema)

        responses: dict[int, TaskResponse] = {}
        for key, group in itertools.groupby(sorted(range(len(requests)), key=get_schema_key), get_schema_key):
            prompts = {
                index: tasks.render_prompt(requests[index], self.include_instruction) for index in group
            }
            greedy_samples = self.session.generate(list(prompts.values()), json.loads(key), greedy=True)
            for index, (sample,) in zip(prompts, greedy_samples, strict=True):
                value = tasks.parse_completion(sample.text)
                item_scores = _compute_item_scores(sample, len(value)) if isinstance(value, list) else []
                responses[index] = TaskResponse(
                    value, _compute_log_probability(sample), item_scores, [], sample.cut_short
                )
            uncertain_indices = [
                index
                for index in prompts
                if sampled
                and responses[index].value
                and responses[index].log_probability < CONFIDENT_LOG_PROBABILITY
            ]
            random_samples = self.session.generate(
                [prompts[index] for index in uncertain_indices], json.loads(key)
            )
            for index, samples in zip(uncertain_indices, random_samples, strict=True):
                responses[index].samples.extend(tasks.parse_completion(sample.text) for sample in samples)
        return [responses[index] for index in range(len(requests))]
