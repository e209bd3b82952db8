"""Tokenization of training examples, and packing of a step into one row that shares common prefixes."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from intellicare.errors import InputError
from intellicare.llm import trie
from intellicare.llm.tokens import PromptTokenizer
from intellicare.records.inference.batching import batch_by_weight
from intellicare.records.training.tuning.dataset import TrainingExampleGroup

_MAX_TRIE_NODES = 192  # attention cost is quadratic in the size of a trie
_TRIES_PER_MATMUL = {"cpu": 1, "cuda": 16}  # a GPU is bound by kernel launches, not arithmetic


class TokenSequence(NamedTuple):
    tokens: tuple[int, ...]
    prompt_length: int


class PackedBatch(NamedTuple):
    tokens: Tensor  # [1, nodes]
    positions: Tensor  # [1, nodes]
    masks: list[Tensor]  # one [n, n] of 0 and -inf per block of tries; the sizes sum to `nodes`
    sources: Tensor  # [targets]: the nodes that predict a completion's token
    targets: Tensor


def tokenize_groups(
    groups: tuple[TrainingExampleGroup, ...], prompt_tokenizer: PromptTokenizer
) -> list[list[TokenSequence]]:
    prompts = prompt_tokenizer.encode([prompt for group in groups for prompt in group.prompts])
    answers = [answer for group in groups for answer in group.completions]
    completions = prompt_tokenizer.tokenizer(answers, add_special_tokens=False, split_special_tokens=True)[
        "input_ids"
    ]
    if (max_prompt_length := max(map(len, prompts))) > prompt_tokenizer.max_prompt_tokens:
        raise InputError(
            f"llm.context: a training prompt has {max_prompt_length} tokens; "
            f"the limit is {prompt_tokenizer.max_prompt_tokens}"
        )
    sequences = (
        TokenSequence((*prompt, *completion, prompt_tokenizer.tokenizer.eos_token_id), len(prompt))
        for prompt, completion in zip(prompts, completions, strict=True)
    )
    return [sorted(itertools.islice(sequences, len(group.prompts))) for group in groups]


def count_packed_tokens(group: list[TokenSequence]) -> int:
    """Return the number of tokens in `group` after prefix sharing."""
    return sum(
        len(packed.tokens)
        for packed in trie.pack_sequences([sequence.tokens[:-1] for sequence in group], _MAX_TRIE_NODES)
    )


def batch_into_steps(
    groups: Iterable[list[TokenSequence]], batch_tokens: int
) -> Iterator[list[list[TokenSequence]]]:
    return filter(None, batch_by_weight(groups, count_packed_tokens, batch_tokens))


def collate_groups(
    groups: list[list[TokenSequence]], device: torch.device, dtype: torch.dtype
) -> PackedBatch:
    tries: list[trie.Trie] = []
    sorted_groups, pending = sorted(groups), list[tuple[int, ...]]()
    for group in sorted_groups:
        # Start a new trie if the group would span two, which would duplicate its shared prefix.
        inputs = [sequence.tokens[:-1] for sequence in group]
        if len(list(trie.pack_sequences(pending + inputs, _MAX_TRIE_NODES))) > 1:
            tries += trie.pack_sequences(pending, _MAX_TRIE_NODES)
            pending = []
        pending += inputs
    tries += trie.pack_sequences(pending, _MAX_TRIE_NODES)

    sequences, sources, targets, offset = itertools.chain(*sorted_groups), list[int](), list[int](), 0
    for packed in tries:
        for path, sequence in zip(packed.paths, sequences, strict=False):
            sources += [offset + node for node in path[sequence.prompt_length - 1 :]]
            targets += sequence.tokens[sequence.prompt_length :]
        offset += len(packed.tokens)
    trie_masks = (torch.from_numpy(packed.build_attention_mask()) for packed in tries)
    block_masks = (
        torch.block_diag(*block)
        for block in itertools.batched(trie_masks, _TRIES_PER_MATMUL[device.type], strict=False)
    )
    return PackedBatch(
        torch.tensor([[token for packed in tries for token in packed.tokens]], device=device),
        torch.tensor([[position for packed in tries for position in packed.positions]], device=device),
        [mask.to(device).to(dtype).log() for mask in block_masks],
        torch.tensor(sources, device=device),
        torch.tensor(targets, device=device),
    )


def compute_trie_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _: Any, *, masks: list[Tensor], **options: Any
) -> tuple[Tensor, None]:
    """Compute attention within each trie, for transformers' AttentionInterface.

    Inputs are [1, heads, nodes, D]. On a CPU, explicit matmuls are faster than the fused kernel, in both the
    forward and the backward pass.
    """
    sizes, kv_head_count = [len(mask) for mask in masks], key.shape[1]
    scaled = query[0] * (options.get("scaling") or query.shape[-1] ** -0.5)
    queries = scaled.unflatten(0, (kv_head_count, -1)).transpose(1, 2).contiguous()  # [H, nodes, G, D]
    outputs = []
    for q, k, v, mask in zip(
        *(tensor.split(sizes, 1) for tensor in (queries, key[0], value[0])), masks, strict=True
    ):
        scores = (q.flatten(1, 2) @ k.mT).unflatten(1, q.shape[1:3]) + mask[:, None]
        outputs.append((scores.softmax(-1).flatten(1, 2) @ v).unflatten(1, q.shape[1:3]).transpose(0, 1))
    return torch.cat(outputs).flatten(1, 2)[None], None
