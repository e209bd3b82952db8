"""The log-probabilities of a question's answers as the reply's first token, through the generation cache."""

import itertools
import json
import math
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from intellicare.errors import InputError
from intellicare.llm.cache import CacheKey
from intellicare.llm.generate import LlmSession
from intellicare.llm.interface import NextTokenScores, Result, Sample
from intellicare.llm.job import GenerationJob

_SAMPLING_KEYS = ("max_tokens", "temperature", "top_p", "seed", "schema")  # they do not affect raw scores
_MIN_SCORE = -80.0  # servers return -9999 for an impossible token
_READ_BATCH_SIZE = 1024  # short read transactions let concurrent runs write between them


def _list_spellings(answer: str) -> list[str]:
    return [prefix + text for text in dict.fromkeys([answer, answer.lower()]) for prefix in ("", " ")]


def _find_token_ids(session: LlmSession, answers: Sequence[str]) -> list[int]:
    """Return the ids of the spellings of `answers` that are one token."""
    token_ids = set()
    for answer in answers:
        encodings = session.prompt_tokenizer.tokenizer(_list_spellings(answer), add_special_tokens=False)
        answer_ids = {ids[0] for ids in encodings["input_ids"] if len(ids) == 1}
        if not answer_ids:
            raise InputError(
                f"llm.model: the tokenizer of {session.settings.model} has no single token for the answer "
                f"{answer!r}, which llm_score needs; use another model"
            )
        token_ids |= answer_ids
    return sorted(token_ids)


def _create_result(next_token: NextTokenScores, answers: Sequence[str]) -> Result:
    """Return a sample whose text is a JSON list of the log-probability of each answer, over its spellings.

    An answer that is not among the returned tokens gets the lowest returned score, which bounds it.
    """
    if any(math.isnan(score) for _, score in next_token.scores):
        raise InputError("llm.model returned non-finite log-probabilities; try llm.dtype=float32")
    tokens = [(text.strip(), max(score, _MIN_SCORE)) for text, score in next_token.scores]
    matches = [[score for text, score in tokens if text in _list_spellings(answer)] for answer in answers]
    lowest_score = min(score for _, score in tokens)
    scores = [round(float(np.logaddexp.reduce(match or [lowest_score])), 5) for match in matches]
    return Result(next_token.prompt, 0, Sample(json.dumps(scores), math.exp(-max(scores)), 1, False))


def create_scoring_job(session: LlmSession, answers: Sequence[str]) -> GenerationJob:
    """Return a job whose cache key is that of the scores of `answers`."""
    job = GenerationJob(session, greedy=True)
    key_fields = {key: value for key, value in job.cache_key.settings.items() if key not in _SAMPLING_KEYS}
    job.cache_key = CacheKey(job.cache_key.model, key_fields | {"answers": " ".join(answers)})
    return job


def score_answers(session: LlmSession, prompts: list[str], answers: Sequence[str]) -> np.ndarray:
    """Return raw log-probabilities [prompts, answers]. Each uncached prompt takes one forward pass."""
    job = create_scoring_job(session, answers)
    requests = job.find_missing_requests(prompts)
    if requests:
        token_ids, backend = _find_token_ids(session, answers), job.load_backend(requests)
        with tqdm(total=len(requests), desc="Scoring", unit="prompt", smoothing=0, delay=2) as progress:
            for results in backend.score_next_token([request.prompt for request in requests], token_ids):
                job.cache.put(job.cache_key, [_create_result(result, answers) for result in results])
                progress.update(len(results))
    samples = [
        samples_by_index.get(0)
        for batch in itertools.batched(prompts, _READ_BATCH_SIZE, strict=False)
        for samples_by_index in job.get_cached_samples(list(batch))
    ]
    if None in samples:
        raise InputError("compute.store was pruned during this run; run the same command again")
    return np.array([json.loads(sample.text) for sample in samples if sample]).reshape(-1, len(answers))
