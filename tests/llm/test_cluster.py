import collections
import tempfile
import time

import numpy as np
import pytest

from intellicare.errors import InputError
from intellicare.llm.cache import GenerationCache
from intellicare.llm.cluster import ReplicaPool, call_on_worker
from intellicare.llm.embed import Embedder
from intellicare.llm.generate import generate
from intellicare.privacy import disable_telemetry

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    """Yield a Ray cluster on loopback: a head node with no CPUs, and two workers."""
    # Ray's socket paths have a length limit, which pytest's temporary directory exceeds.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as ray_directory:
        disable_telemetry()
        patch.setenv("HOME", ray_directory)  # for the cluster's token
        patch.setenv("RAY_TMPDIR", ray_directory)
        # Keeps every process on loopback, instead of finding its address by a route to a public host.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        # At Ray's default niceness of 15, workers get almost no CPU beside other test processes.
        patch.setenv("RAY_worker_niceness", "0")
        ray = pytest.importorskip("ray")
        from ray.cluster_utils import Cluster

        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        # Even with the dashboard and usage statistics off, the API server queries cloud metadata
        # addresses. These tests do not need it.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        ray_cluster = Cluster()
        try:
            for cpu_count in (0, 1, 1):
                ray_cluster.add_node(num_cpus=cpu_count, node_ip_address="127.0.0.1", include_dashboard=False)
            yield ray_cluster
        finally:
            ray.shutdown()
            ray_cluster.shutdown()


def test_each_sample_is_cached_once_when_a_worker_is_killed(cluster, make_params, monkeypatch, tmp_path):
    import ray

    params = make_params({"compute.ray_address": cluster.address})
    prompts = [f"patient {index}" for index in range(200)]
    write_counts, pools = collections.Counter(), []
    original_put, original_start = GenerationCache.put, ReplicaPool._start_replica
    blocked_marker = tmp_path / "blocked"

    def count_writes(cache, cache_key, results):
        write_counts.update((prompt, index) for prompt, index, _ in results)
        original_put(cache, cache_key, results)

    def block_once(backend, requests, **options):
        # A tiny model finishes a batch in milliseconds, so block to kill the worker during a batch.
        if any(request.prompt == prompts[0] for request in requests) and not blocked_marker.exists():
            blocked_marker.with_suffix(".new").write_text(ray.get_runtime_context().get_node_id())
            blocked_marker.with_suffix(".new").rename(blocked_marker)
            time.sleep(600)
        return [result for results in backend.generate(requests, **options) for result in results]

    def kill_then_wait(object_refs, wait=ray.wait):
        if len(cluster.worker_nodes) == 2 and any(
            batch_index == 0 for *_, batch_index in pools[0].running_tasks.values()
        ):
            deadline = time.monotonic() + 120
            while not blocked_marker.exists() and time.monotonic() < deadline:
                time.sleep(0.05)
            blocked_worker = next(
                worker for worker in cluster.worker_nodes if worker.node_id == blocked_marker.read_text()
            )
            cluster.remove_node(blocked_worker, allow_graceful=False)
        return wait(object_refs)

    with monkeypatch.context() as patch:
        patch.setattr(GenerationCache, "put", count_writes)
        patch.setattr(
            ReplicaPool,
            "_start_replica",
            lambda pool, resources: (pools.append(pool), original_start(pool, resources)),
        )
        patch.setattr(ray, "wait", kill_then_wait)
        patch.setattr("intellicare.llm.backends.ray._collect_results", block_once)
        cluster_samples = generate(prompts, params.llm, params.compute)
    assert len(pools) == 3  # two replicas, and a replacement for the killed one
    pools.clear()
    assert write_counts == {(prompt, index): 1 for prompt in prompts for index in range(4)}

    local_params = make_params({"compute.store": tmp_path / "local"})
    local_samples = generate(prompts, local_params.llm, local_params.compute)
    assert [[sample.text for sample in row] for row in cluster_samples] == [
        [sample.text for sample in row] for row in local_samples
    ]


def test_cluster_embeddings_match_local_embeddings(cluster, make_params, prompts, monkeypatch):
    monkeypatch.setattr("intellicare.llm.embed.BATCH_CHARACTERS", 50)
    cluster_params, local_params = make_params({"compute.ray_address": cluster.address}), make_params()
    expected = Embedder(local_params.embed, local_params.compute).encode(prompts)
    embedder = Embedder(cluster_params.embed, cluster_params.compute)
    np.testing.assert_allclose(embedder.encode(prompts), expected, atol=1e-6)
    # An idle embedder reserves no worker.
    assert call_on_worker(cluster_params.compute, lambda: "free") == "free"


def test_worker_input_error_is_reraised(cluster, make_params):
    def build_failing_model():
        raise InputError("llm.model: one line")

    pool = ReplicaPool(make_params({"compute.ray_address": cluster.address}).compute, build_failing_model)
    with pytest.raises(InputError, match=r"^llm\.model: one line$"):
        list(pool.map(max, [1]))


def test_local_ray_address_is_rejected(make_params):
    params = make_params({"compute.ray_address": "local"})
    with pytest.raises(InputError, match="running cluster"):
        generate(["p"], params.llm, params.compute)
