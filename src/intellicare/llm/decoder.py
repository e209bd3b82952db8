"""A fast decoder for Llama-architecture models, in which a prompt's samples share its key-value cache.

The symbols in tensor shapes are defined in `attention`.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from intellicare.llm import trie
from intellicare.llm.attention import QUERY_BLOCK_SIZE, KVCache, attend_prompt, attend_trie
from intellicare.llm.cuda_graph import CudaGraphStep
from intellicare.llm.sampling import SequenceState, TokenSampler

# Shorter prompts are prefilled together: a single one is bound by memory bandwidth or by kernel launches.
_MAX_TRIE_NODES = {"cpu": 320, "cuda": 2048}


class LayerWeights(NamedTuple):
    attention_norm: Tensor
    qkv: Tensor  # [H * (G + 2) * D, hidden]: each head's queries, then its key, then its value
    qkv_bias: Tensor | None
    qk_norm: Tensor | None  # [G + 1, D]: Qwen3's RMSNorm weights for a head's queries and key
    output_projection: Tensor
    mlp_norm: Tensor
    gate: Tensor
    up: Tensor
    down: Tensor


def supports_model(model: Any, context_length: int) -> bool:
    config = model.config
    return (
        type(model).__name__
        in ("LlamaForCausalLM", "MistralForCausalLM", "Qwen2ForCausalLM", "Qwen3ForCausalLM")
        and config.hidden_act == "silu"
        and (getattr(config, "sliding_window", None) or context_length) >= context_length
        # The other RoPE types depend on the sequence length of the batch.
        and config.rope_parameters["rope_type"] in ("default", "linear", "llama3", "yarn")
        and not any(
            getattr(config, name, None) for name in ("attention_bias", "mlp_bias", "quantization_config")
        )
    )


def _extract_layer_weights(layer: Any, head_count: int) -> LayerWeights:
    attention, mlp = layer.self_attn, layer.mlp
    projections = (attention.q_proj, attention.k_proj, attention.v_proj)

    def concatenate_parameter(name: str) -> Tensor:
        return torch.cat(
            [getattr(projection, name).unflatten(0, (head_count, -1)) for projection in projections], 1
        ).flatten(0, 1)

    qk_norm = None
    if hasattr(attention, "q_norm"):
        query_weights = [attention.q_norm.weight] * attention.num_key_value_groups
        qk_norm = torch.stack([*query_weights, attention.k_norm.weight])
    return LayerWeights(
        layer.input_layernorm.weight,
        concatenate_parameter("weight"),
        None if attention.q_proj.bias is None else concatenate_parameter("bias"),
        qk_norm,
        attention.o_proj.weight,
        layer.post_attention_layernorm.weight,
        mlp.gate_proj.weight,
        mlp.up_proj.weight,
        mlp.down_proj.weight,
    )


class Decoder:
    """Generates with the weights of a transformers model, whose layers it removes, leaving it unusable."""

    @torch.inference_mode()
    def __init__(self, model: Any) -> None:
        base_model, config = model.model, model.config
        self.head_count, self.head_dim = config.num_key_value_heads, base_model.layers[0].self_attn.head_dim
        self.group_size, self.epsilon = config.num_attention_heads // self.head_count, config.rms_norm_eps
        self.embedding, self.norm, self.lm_head = (
            base_model.embed_tokens.weight,
            base_model.norm.weight,
            model.lm_head.weight,
        )
        self.rotary = base_model.rotary_emb
        scales = [self.head_dim**-0.5] * self.group_size + [1, 0]
        self.rope_scale = torch.tensor(scales, device=self.lm_head.device)[:, None]
        self.layers = [
            _extract_layer_weights(base_model.layers.pop(0), self.head_count)
            for _ in range(len(base_model.layers))
        ]
        self.cache_bytes_per_token = (
            len(self.layers) * 2 * self.head_count * self.head_dim * self.lm_head.element_size()
        )

    def _apply_rms_norm(self, hidden_states: Tensor, weight: Tensor) -> Tensor:
        return functional.rms_norm(hidden_states, weight.shape, weight, self.epsilon)

    def _forward(
        self, tokens: list[int] | Tensor, positions: Tensor, attend: Callable[..., Tensor]
    ) -> Tensor:
        """Return the final hidden states.

        `attend` takes the layer index, queries [rows, H, G, D] and keys_values [rows, H, 2, D].
        """
        hidden_states = self.embedding.index_select(0, torch.as_tensor(tokens, device=positions.device))
        # RoPE is applied to the fused projection as qkv * cos + roll(qkv) * sin. Values have cos 1 and
        # sin 0, and the queries' factors include the attention scale.
        cos, sin = (
            component[0, :, None, None] for component in self.rotary(hidden_states.float(), positions[None])
        )
        cos, sin = (
            cos * self.rope_scale + (self.rope_scale == 0),
            sin * self.rope_scale,
        )  # [rows, 1, G + 2, D]
        sin[..., : self.head_dim // 2] *= -1
        cos, sin = cos.to(hidden_states.dtype), sin.to(hidden_states.dtype)
        for index, layer in enumerate(self.layers):
            qkv = functional.linear(
                self._apply_rms_norm(hidden_states, layer.attention_norm), layer.qkv, layer.qkv_bias
            )
            qkv = qkv.view(len(hidden_states), self.head_count, -1, self.head_dim)
            if layer.qk_norm is not None:
                normalized = functional.rms_norm(qkv[:, :, :-1], (self.head_dim,), eps=self.epsilon)
                qkv[:, :, :-1] = normalized.mul_(layer.qk_norm)
            qkv = qkv.roll(self.head_dim // 2, -1).mul_(sin).addcmul_(qkv, cos)
            attention_output = attend(index, qkv[:, :, :-2].contiguous(), qkv[:, :, -2:].contiguous())
            hidden_states = functional.linear(attention_output.flatten(1), layer.output_projection).add_(
                hidden_states[-len(attention_output) :]
            )
            mlp_input = self._apply_rms_norm(hidden_states, layer.mlp_norm)
            gate = functional.silu(functional.linear(mlp_input, layer.gate), inplace=True)
            hidden_states += functional.linear(gate.mul_(functional.linear(mlp_input, layer.up)), layer.down)
        return self._apply_rms_norm(hidden_states, self.norm)

    def _compute_logits(self, tokens: Tensor, positions: Tensor, attend: Callable[..., Tensor]) -> Tensor:
        return functional.linear(self._forward(tokens, positions, attend), self.lm_head)

    def _prefill(self, prompts: list[list[int]]) -> tuple[list[Tensor], Tensor]:
        """Return each layer's keys and values [2, P, H, L, D], and each prompt's final hidden state."""
        device, shape = self.lm_head.device, (self.head_count, max(map(len, prompts)), self.head_dim)
        prompt_caches = [self.lm_head.new_empty(2, len(prompts), *shape) for _ in self.layers]
        cache = self.lm_head.new_zeros(len(self.layers), 2, *shape)
        causal_mask = (
            self.lm_head.new_full((QUERY_BLOCK_SIZE, QUERY_BLOCK_SIZE), -torch.inf)
            .triu(1)
            .repeat_interleave(self.group_size, 0)
        )
        final_states: list[Tensor] = []
        for index, prompt in enumerate(prompts):
            # The prefix shared with the previous prompt, such as the chat template, is still in `cache`.
            start = trie.count_common_prefix(prompts[index - 1], prompt[:-1]) if index else 0
            attend = functools.partial(attend_prompt, cache, start, causal_mask)
            final_states.append(
                self._forward(prompt[start:], torch.arange(start, len(prompt), device=device), attend)
            )
            for target, source in zip(prompt_caches, cache, strict=True):
                target[:, index] = source
        return prompt_caches, torch.cat(final_states)

    def _prefill_packed(self, prompts: list[list[int]]) -> tuple[list[Tensor], Tensor]:
        """Return the same result as `_prefill`, packing several short prompts into each forward pass."""
        device, max_length = self.lm_head.device, max(map(len, prompts))
        prompt_caches = [
            self.lm_head.new_empty(2, len(prompts), self.head_count, max_length, self.head_dim)
            for _ in self.layers
        ]
        final_states, prompt_offset = [], 0
        for packed_trie in trie.pack_sequences(prompts, _MAX_TRIE_NODES[device.type]):
            is_masked = ~torch.from_numpy(packed_trie.build_attention_mask()).to(device).repeat_interleave(
                self.group_size, 0
            )
            mask = torch.zeros_like(is_masked, dtype=self.lm_head.dtype).masked_fill_(is_masked, -torch.inf)
            cache: list[Tensor] = []
            attend = functools.partial(attend_trie, cache, mask)
            states = self._forward(
                packed_trie.tokens, torch.tensor(packed_trie.positions, device=device), attend
            )
            paths = [path + path[-1:] * (max_length - len(path)) for path in packed_trie.paths]
            nodes = torch.tensor(paths, device=device)  # [prompts, L]
            final_states.append(states[nodes[:, -1]])
            for target, source in zip(prompt_caches, cache, strict=True):
                gathered = source.index_select(2, nodes.flatten()).unflatten(2, nodes.shape)
                target[:, prompt_offset : prompt_offset + len(nodes)] = gathered.transpose(1, 2)
            prompt_offset += len(nodes)
        return prompt_caches, torch.cat(final_states)

    @torch.inference_mode()
    def generate(
        self, prompts: list[list[int]], sequences: list[list[SequenceState]], sampler: TokenSampler
    ) -> Iterator[list[SequenceState]]:
        """Generate the `sequences` of each prompt, yielding them as they finish."""
        are_prompts_short = max(map(len, prompts)) < _MAX_TRIE_NODES[self.lm_head.device.type]
        prompt_caches, hidden_states = (self._prefill_packed if are_prompts_short else self._prefill)(prompts)
        sample_counts = [len(prompt_sequences) for prompt_sequences in sequences]
        kv_cache = KVCache(
            prompt_caches, torch.tensor(list(map(len, prompts)), device=hidden_states.device), sample_counts
        )
        active_sequences = [sequence for prompt_sequences in sequences for sequence in prompt_sequences]
        repeats = torch.tensor(sample_counts, device=hidden_states.device)
        logits = functional.linear(hidden_states, self.lm_head).repeat_interleave(repeats, 0)
        graph_step = CudaGraphStep(kv_cache, self._compute_logits) if logits.is_cuda else None
        while True:
            sampler.append_tokens(active_sequences, logits)
            is_unfinished = [not sequence.is_finished for sequence in active_sequences]
            if not all(is_unfinished):
                yield [sequence for sequence in active_sequences if sequence.is_finished]
            active_sequences = [sequence for sequence in active_sequences if not sequence.is_finished]
            if not active_sequences:
                return
            tokens = repeats.new_tensor([sequence.tokens[-1] for sequence in active_sequences])
            if graph_step:
                logits = graph_step.compute_logits(tokens, is_unfinished)
            else:
                logits = self._compute_logits(tokens, kv_cache.advance(is_unfinished), kv_cache.attend)
