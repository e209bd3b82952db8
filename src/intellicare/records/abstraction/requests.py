"""Running abstraction requests in the prompt format that the model was tuned on."""

import itertools
from collections.abc import Sequence
from typing import Any

from intellicare.records.abstraction.masking import MaskedRequest
from intellicare.records.abstraction.passages import normalize_passage, select_passages
from intellicare.records.inference import model_metadata
from intellicare.records.inference.model import Model
from intellicare.records.inference.responses import TaskResponse
from intellicare.records.tasks import TaskRequest


def _merge_responses(pairs: list[tuple[MaskedRequest, TaskResponse]]) -> TaskResponse:
    """Return the decoded concatenation of the responses about the passages of one request."""

    def decode_values(sample_index: int | None) -> list[Any]:
        # A confident response has no samples, which would equal it.
        return [
            request.decode_item(item)
            for request, response in pairs
            for item in (
                response.value
                if sample_index is None or not response.samples
                else response.samples[sample_index]
            )
            or ()
        ]

    responses = [response for _, response in pairs]
    return TaskResponse(
        decode_values(None),
        sum(response.log_probability for response in responses),
        [score for response in responses for score in response.items],
        [decode_values(index) for index in range(max(len(response.samples) for response in responses))],
        any(response.cut_short for response in responses),
    )


def run_requests(
    model: Model,
    model_name: str,
    requests: list[TaskRequest],
    search_terms: Sequence[str] | None = None,
    *,
    sampled: bool = False,
) -> list[TaskResponse]:
    """Return the response to each `era`, `episode` or `fact` request, in that task's schema.

    `search_terms` has the word that selected each request's text. The default is the request's term.
    """
    if not (model_metadata.read_metadata(model_name) or {}).get("masked"):
        return model.run_tasks(requests, sampled=sampled)
    groups = [
        [
            MaskedRequest(
                TaskRequest(request.task, request.fields | {"text": normalize_passage(passage, term)})
            )
            for passage in select_passages(request.fields["text"], term)
        ]
        for request, term in zip(
            requests, search_terms or [request.fields["term"] for request in requests], strict=True
        )
    ]
    responses = iter(
        model.run_tasks([masked.request for masked in itertools.chain(*groups)], sampled=sampled)
    )
    return [_merge_responses([(masked, next(responses)) for masked in group]) for group in groups]
