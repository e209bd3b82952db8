"""The back end that distributes requests to replicas of another back end."""

import functools
from collections.abc import Callable, Iterator

from intellicare.compute_config import ComputeConfig
from intellicare.llm import cluster
from intellicare.llm.config import LlmConfig
from intellicare.llm.interface import Backend, NextTokenScores, Request, Result, Schema
from intellicare.registry.backends import BACKENDS
from intellicare.registry.lookup import import_registered


def _collect_results(
    backend: Backend, requests: list[Request], schema: Schema | None, greedy: bool
) -> list[Result]:
    return [result for results in backend.generate(requests, schema, greedy) for result in results]


def _collect_scores(backend: Backend, prompts: list[str], token_ids: list[int]) -> list[NextTokenScores]:
    return [result for results in backend.score_next_token(prompts, token_ids) for result in results]


class ClusterBackend:
    """Runs a back end on every GPU or worker of a Ray cluster. Only this process writes to the cache."""

    is_exclusive = True

    def __init__(self, settings: LlmConfig, compute: ComputeConfig) -> None:
        backend_class = import_registered(BACKENDS, settings.backend)
        gpus_per_replica = compute.tensor_parallel if settings.backend == "vllm" else 1
        self.pool = cluster.ReplicaPool(
            compute, functools.partial(backend_class, settings, compute), gpus_per_replica
        )
        self.width = backend_class.width * self.pool.replica_count
        self.max_batch_size = max(1, backend_class.width // settings.samples)

    def _map_batches[P, R](self, function: Callable[[Backend, list[P]], R], items: list[P]) -> Iterator[R]:
        batch_size = min(self.max_batch_size, -(-len(items) // self.pool.replica_count))
        batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
        for _, results in self.pool.map(function, batches):
            yield results

    def generate(
        self, requests: list[Request], schema: Schema | None, greedy: bool = False
    ) -> Iterator[list[Result]]:
        return self._map_batches(functools.partial(_collect_results, schema=schema, greedy=greedy), requests)

    def score_next_token(self, prompts: list[str], token_ids: list[int]) -> Iterator[list[NextTokenScores]]:
        return self._map_batches(functools.partial(_collect_scores, token_ids=token_ids), prompts)

    def close(self) -> None:
        del self.pool
