"""The decoder's step on a GPU: one CUDA graph, since launching its kernels takes longer than running them.

A graph needs fixed shapes, so the step computes all P x K slots of the cache, including those of finished
samples. The symbols in tensor shapes are defined in `attention`.
"""

import functools
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from intellicare.llm.attention import KVCache

_GROWTH_STEP = 64  # positions; each growth of the cache needs a new graph
_ALIGNMENT = 8  # cuBLAS uses its fast kernels only if each row's length is a multiple of this


def attend_slots(
    cache: KVCache, step: Tensor, mask: Tensor, layer_index: int, queries: Tensor, keys_values: Tensor
) -> Tensor:
    """Compute `KVCache.attend` for every slot. cuBLAS reads and writes slices of the scores in place."""
    prompt_cache, sample_cache = cache.prompt_caches[layer_index], cache.sample_caches[layer_index]
    _, prompt_count, head_count, sample_count, _, head_dim = sample_cache.shape
    prompt_length, group_size = prompt_cache.shape[3], queries.shape[2]
    keys_values = keys_values.view(prompt_count, sample_count, head_count, 2, 1, head_dim)
    sample_cache.index_copy_(4, step, keys_values.permute(3, 0, 2, 1, 4, 5))
    prompt_keys, prompt_values = prompt_cache.flatten(1, 2)  # [P * H, L, D]
    sample_keys, sample_values = sample_cache.flatten(1, 3)  # [P * H * K, T, D]

    def view_by_prompt(tensor: Tensor) -> Tensor:
        return tensor.view(len(prompt_keys), sample_count * group_size, -1)

    grid_queries = queries.unflatten(0, (prompt_count, sample_count)).transpose(1, 2).contiguous()
    grid_queries = grid_queries.flatten(0, 2)  # [P * H * K, G, D]
    scores = queries.new_empty(len(sample_keys), group_size, mask.shape[-1])
    torch.bmm(view_by_prompt(grid_queries), prompt_keys.mT, out=view_by_prompt(scores)[..., :prompt_length])
    torch.bmm(grid_queries, sample_keys.mT, out=scores[..., prompt_length:])
    scores.view(prompt_count, -1, mask.shape[-1]).add_(mask)
    weights = scores.softmax(-1)
    output = weights[..., prompt_length:] @ sample_values
    view_by_prompt(output).baddbmm_(view_by_prompt(weights)[..., :prompt_length], prompt_values)
    return output.view(prompt_count, head_count, sample_count, -1).transpose(1, 2).reshape(queries.shape)


class CudaGraphStep:
    """`forward` maps tokens, positions and an attention function to logits, without synchronizing."""

    def __init__(self, cache: KVCache, forward: Callable[..., Tensor]) -> None:
        self._cache, self._forward = cache, forward
        self._captured_shape: torch.Size | None = None
        for index, prompt_cache in enumerate(cache.prompt_caches):
            padding = -prompt_cache.shape[3] % _ALIGNMENT
            cache.prompt_caches[index] = functional.pad(prompt_cache, (0, 0, 0, padding))

    def _run_step(self) -> Tensor:
        cache = self._cache
        mask = cache.build_mask(self._step)[:, 0]
        positions = (cache.prompt_lengths[:, None] + self._step).expand_as(self._tokens).flatten()
        attend = functools.partial(attend_slots, cache, self._step, mask)
        return self._forward(self._tokens.flatten(), positions, attend)

    def _capture_graph(self) -> None:
        self._tokens = torch.zeros_like(self._cache.is_active, dtype=torch.int64)  # [P, K]
        self._step = self._tokens.new_zeros(1)
        self._graph = torch.cuda.CUDAGraph()
        # Other threads may use the GPU during the capture.
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            self._logits = self._run_step()
        self._captured_shape = self._cache.sample_caches[0].shape

    def compute_logits(self, tokens: Tensor, is_unfinished: list[bool]) -> Tensor:
        """Return the logits that follow `tokens`, the last token of each unfinished sample."""
        self._cache.resize(is_unfinished, _GROWTH_STEP)
        if self._cache.sample_caches[0].shape != self._captured_shape:
            self._capture_graph()
        slots = self._cache.is_active.flatten().nonzero()[:, 0]
        self._tokens.view(-1).index_copy_(0, slots, tokens)
        self._step.fill_(self._cache.step)
        self._graph.replay()
        return self._logits.index_select(0, slots)
