"""Model replicas on an existing Ray cluster. Ray is imported only when one is used."""

import collections
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.privacy import disable_telemetry

MAX_ATTEMPTS = 4  # a batch that crashes this many workers is assumed to crash any worker


def _connect_to_cluster(compute: ComputeConfig) -> Any:
    disable_telemetry()
    if compute.ray_address == "local":  # Ray would start a new cluster that listens on the network
        raise InputError("compute.ray_address must name a running cluster, as HOST:PORT or auto")
    try:
        import ray
    except ImportError:
        raise InputError("compute.ray_address is set, but Ray is missing; install the `ray` extra") from None
    if not ray.is_initialized():
        # Upload this package, since a queued experiment's code differs from the workers' installed version.
        runtime_env = {"py_modules": [str(Path(__file__).parents[1])]}
        try:
            ray.init(
                compute.ray_address, runtime_env=runtime_env, log_to_driver=False, logging_level=logging.ERROR
            )
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise InputError(
                f"compute.ray_address: cannot join a cluster at {compute.ray_address} ({error})"
            ) from None
    return ray


def _allocate_replicas(ray: Any, compute: ComputeConfig, gpus_per_replica: int) -> list[dict[str, float]]:
    """Return each replica's Ray resources: GPUs if the cluster has any, else all CPUs of one node."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if compute.device != "cpu" and any(node.get("GPU") for node in nodes):
        node_capacities = [
            (node.get("CPU", 0), int(node.get("GPU", 0)) // gpus_per_replica) for node in nodes
        ]
        allocations = [
            {"num_gpus": gpus_per_replica, "num_cpus": cpu_count // replica_count}
            for cpu_count, replica_count in node_capacities
            for _ in range(replica_count)
        ]
    else:
        allocations = [{"num_cpus": node["CPU"]} for node in nodes if node.get("CPU")]
    if not allocations:
        raise InputError(
            "compute.ray_address: no node has the resources for a replica; add a worker or lower "
            "compute.tensor_parallel"
        )
    return allocations


def _get_result(ray: Any, object_ref: Any) -> Any:
    try:
        return ray.get(object_ref)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError):
            raise error.cause from None
        raise


def call_on_worker[T](compute: ComputeConfig, function: Callable[[], T]) -> T:
    """Call `function` once, on a worker with the resources of a replica, and return its result."""
    ray = _connect_to_cluster(compute)
    return _get_result(
        ray, ray.remote(lambda: function()).options(**_allocate_replicas(ray, compute, 1)[0]).remote()
    )


class Replica:
    def load_model(self, build_model: Callable[[], Any]) -> None:
        disable_telemetry()
        self.model = build_model()

    def run_batch(self, function: Callable[[Any, Any], Any], batch: Any) -> Any:
        return function(self.model, batch)


class ReplicaPool:
    """Ray actors that each hold the result of `build_model()`. They exit when the pool is deleted."""

    def __init__(
        self, compute: ComputeConfig, build_model: Callable[[], Any], gpus_per_replica: int = 1
    ) -> None:
        self.ray, self.build_model = _connect_to_cluster(compute), build_model
        self.idle_replicas: list[tuple[Any, dict[str, float]]] = []  # (replica, resources)
        # (replica, resources, batch index) by object ref. The index is None if the result is to be discarded.
        self.running_tasks: dict[Any, tuple[Any, dict[str, float], int | None]] = {}
        allocations = _allocate_replicas(self.ray, compute, gpus_per_replica)
        self.replica_count = len(allocations)
        for resources in allocations:
            self._start_replica(resources)
        self.ray.wait(list(self.running_tasks))

    def _start_replica(self, resources: dict[str, float]) -> None:
        replica = self.ray.remote(Replica).options(**resources).remote()
        self.running_tasks[replica.load_model.remote(self.build_model)] = (replica, resources, None)

    def map[P, R](self, function: Callable[[Any, P], R], batches: Sequence[P]) -> Iterator[tuple[int, R]]:
        """Yield (batch_index, function(model, batch)) exactly once per batch, in completion order."""
        # Discard the results of tasks that an interrupted call left running.
        self.running_tasks = {
            object_ref: (replica, resources, None)
            for object_ref, (replica, resources, _) in self.running_tasks.items()
        }
        pending, remaining_count = collections.deque(range(len(batches))), len(batches)
        crash_counts: collections.Counter[int | None] = collections.Counter()
        while remaining_count:
            while self.idle_replicas and pending:
                (replica, resources), next_index = self.idle_replicas.pop(), pending.popleft()
                object_ref = replica.run_batch.remote(function, batches[next_index])
                self.running_tasks[object_ref] = (replica, resources, next_index)
            (object_ref,), _ = self.ray.wait(list(self.running_tasks))
            replica, resources, batch_index = self.running_tasks.pop(object_ref)
            try:
                result = _get_result(self.ray, object_ref)
            except self.ray.exceptions.RayTaskError:
                raise
            except self.ray.exceptions.RayError:
                crash_counts[batch_index] += 1
                if crash_counts[batch_index] >= MAX_ATTEMPTS * (
                    self.replica_count if batch_index is None else 1
                ):
                    raise InputError(
                        "compute.ray_address: workers crash repeatedly; check the cluster's logs and memory"
                    ) from None
                # Ray's retry would bind the batch to this replica, which may never be rescheduled.
                if batch_index is not None:
                    pending.appendleft(batch_index)
                self._start_replica(resources)
                continue
            self.idle_replicas.append((replica, resources))
            if batch_index is not None:
                remaining_count -= 1
                yield batch_index, result
