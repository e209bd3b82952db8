"""Attention and the key-value cache of `decoder.Decoder`.

Shapes: P prompts, K samples per prompt, H key-value heads, G query heads per key-value head, D the head
dimension, L prompt positions, T generated positions. Attention uses batched matrix products, which on a CPU
in bfloat16 are several times faster than PyTorch's fused kernel.
"""

import torch
from torch import Tensor
from torch.nn import functional

# The per-sample cache grows by this many positions at a time. Every matrix product would copy a slice of
# a preallocated cache, and each new shape makes oneDNN compile a kernel.
_CACHE_GROWTH_STEP = 16
QUERY_BLOCK_SIZE = 128  # prompt positions per attention block, so that the scores fit the CPU cache


def attend_prompt(
    cache: Tensor, start: int, causal_mask: Tensor, layer_index: int, queries: Tensor, keys_values: Tensor
) -> Tensor:
    """Compute causal attention for one prompt from position `start`. `cache` is [layers, 2, H, L, D]."""
    end = start + len(keys_values)
    cache[layer_index, :, :, start:end] = keys_values.permute(2, 1, 0, 3)
    if layer_index == len(cache) - 1:  # only the last position's logits are needed
        queries, start = queries[-1:], end - 1
    head_count, group_size = queries.shape[1:3]
    output = torch.empty_like(queries)
    for block, output_block in zip(
        queries.split(QUERY_BLOCK_SIZE), output.split(QUERY_BLOCK_SIZE), strict=True
    ):
        block_size = len(block)
        start += block_size
        keys, values = cache[layer_index, :, :, :start].contiguous()
        scores = block.transpose(0, 1).reshape(head_count, block_size * group_size, -1) @ keys.mT
        scores[..., -block_size:] += causal_mask[: block_size * group_size, :block_size]
        output_block.copy_(
            (scores.softmax(-1) @ values).unflatten(1, (block_size, group_size)).transpose(0, 1)
        )
    return output


def attend_trie(
    cache: list[Tensor], mask: Tensor, layer_index: int, queries: Tensor, keys_values: Tensor
) -> Tensor:
    """Compute attention for packed prompts, appending keys and values [2, H, nodes, D] to `cache`."""
    cache.append(keys_values.permute(2, 1, 0, 3).contiguous())
    keys, values = cache[layer_index]
    scores = queries.transpose(0, 1).flatten(1, 2) @ keys.mT  # [H, nodes * G, nodes]
    return (scores.add_(mask).softmax(-1) @ values).unflatten(1, (len(queries), -1)).transpose(0, 1)


class KVCache:
    """The prompt and per-sample key-value caches of a batch, and which of its P x K slots are active."""

    def __init__(self, prompt_caches: list[Tensor], prompt_lengths: Tensor, sample_counts: list[int]) -> None:
        self.prompt_caches = prompt_caches  # [2, P, H, L, D] for each layer
        self.prompt_lengths = prompt_lengths  # [P]
        _, prompt_count, head_count, _, head_dim = prompt_caches[0].shape
        self.sample_caches = [
            prompt_caches[0].new_zeros(2, prompt_count, head_count, max(sample_counts), 0, head_dim)
            for _ in prompt_caches
        ]
        is_active = torch.arange(max(sample_counts)) < torch.tensor(sample_counts)[:, None]
        self.is_active = is_active.to(prompt_lengths.device)  # [P, K]
        self.step = -1

    def resize(self, is_unfinished: list[bool], growth_step: int) -> None:
        """Deactivate finished rows and move to the next position, growing by `growth_step` when full."""
        self.step += 1
        self.is_active.masked_scatter_(
            self.is_active.clone(), torch.tensor(is_unfinished, device=self.is_active.device)
        )
        active_prompts, is_full = self.is_active.any(1).nonzero()[:, 0], self.step % growth_step == 0
        # Compaction copies the cache, so it waits until the cache grows or half the prompts have finished.
        if len(active_prompts) < len(self.is_active) and (
            is_full or 2 * len(active_prompts) <= len(self.is_active)
        ):
            for caches in (self.prompt_caches, self.sample_caches):
                for layer_index, cache in enumerate(caches):
                    caches[layer_index] = cache.index_select(1, active_prompts)
            self.is_active = self.is_active[active_prompts]
            self.prompt_lengths = self.prompt_lengths[active_prompts]
        for layer_index, sample_cache in enumerate(self.sample_caches if is_full else ()):
            self.sample_caches[layer_index] = functional.pad(sample_cache, (0, 0, 0, growth_step))

    def build_mask(self, step: int | Tensor) -> Tensor:
        """Return the additive mask [P, 1, 1, L + T] of padding and of the positions after `step`."""
        prompt_cache, sample_cache, device = (
            self.prompt_caches[0],
            self.sample_caches[0],
            self.is_active.device,
        )
        is_padding = torch.arange(prompt_cache.shape[3], device=device) >= self.prompt_lengths[:, None]
        is_unwritten = (torch.arange(sample_cache.shape[4], device=device) > step).expand(len(is_padding), -1)
        is_masked = torch.cat([is_padding, is_unwritten], 1)[:, None, None]
        return torch.zeros_like(is_masked, dtype=sample_cache.dtype).masked_fill_(is_masked, -torch.inf)

    def advance(self, is_unfinished: list[bool]) -> Tensor:
        """Prepare `attend` for the next position of the unfinished rows, and return those positions."""
        self.resize(is_unfinished, _CACHE_GROWTH_STEP)
        device = self.is_active.device
        _, prompt_count, head_count, sample_count, _, _ = self.sample_caches[0].shape
        prompt_indices, sample_indices = self.is_active.nonzero().T
        head_indices = torch.arange(head_count, device=device)
        # Only active rows pass through the linear layers; attention runs on the full [P, H, K] grid.
        self.slots = (
            (prompt_indices[:, None] * head_count + head_indices) * sample_count + sample_indices[:, None]
        ).flatten()
        self.rows = self.slots.new_zeros(prompt_count * head_count * sample_count)
        self.rows[self.slots] = torch.arange(len(self.slots), device=device)
        self.mask = self.build_mask(self.step)
        return self.prompt_lengths[prompt_indices] + self.step

    def attend(self, layer_index: int, queries: Tensor, keys_values: Tensor) -> Tensor:
        prompt_cache, sample_cache = self.prompt_caches[layer_index], self.sample_caches[layer_index]
        grid_shape, prompt_length = sample_cache.shape[1:4], prompt_cache.shape[3]
        # [P, H, K, G, D]
        grid_queries = queries.flatten(0, 1).index_select(0, self.rows).unflatten(0, grid_shape)
        sample_cache[..., self.step, :] = (
            keys_values.flatten(0, 1).index_select(0, self.rows).unflatten(0, grid_shape).movedim(3, 0)
        )
        # One matrix product scores all K x G queries of a head against the prompt's keys.
        scores = torch.cat(
            [
                grid_queries.flatten(2, 3) @ prompt_cache[0].mT,
                (grid_queries @ sample_cache[0].mT).flatten(2, 3),
            ],
            -1,
        )
        weights = scores.add_(self.mask).softmax(-1)  # [P, H, K * G, L + T]
        output = weights[..., prompt_length:].contiguous().unflatten(2, (grid_shape[2], -1)) @ sample_cache[1]
        output += (weights[..., :prompt_length].contiguous() @ prompt_cache[1]).view_as(output)
        return output.flatten(0, 2).index_select(0, self.slots).view_as(queries)
