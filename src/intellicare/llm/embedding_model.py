"""A sentence-embedding model with its pooling and maximum length, run without sentence-transformers."""

import collections
import itertools
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.hardware import select_device
from intellicare.llm import hub, trie, weights
from intellicare.llm.embed_config import EmbedConfig
from intellicare.llm.pooling import read_optional_json, read_pooling

_BATCH_TOKENS = {"cpu": 1024, "cuda": 32768}  # a CPU is fastest while the activations fit its cache
_PADDING_MULTIPLE = 4

# (states [texts, tokens, D], mask [texts, tokens, 1]) -> [texts, D]. Vectors are L2-normalized
# afterwards, so a sum is equivalent to a mean.
_POOLING: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda states, mask: states[:, 0],
    "mean": lambda states, mask: (states * mask).sum(1),
    "max": lambda states, mask: states.masked_fill(~mask, -torch.inf).amax(1),
    "lasttoken": lambda states, mask: states[torch.arange(len(states)), mask.sum((1, 2)) - 1],
}


class EmbeddingModel:
    def __init__(self, settings: EmbedConfig, compute: ComputeConfig) -> None:
        self.device = select_device(compute.device)
        with hub.wrap_load_errors("embed.model", settings.model):
            model_directory = hub.locate_model(settings.model, settings.revision)
            pooling_mode = read_pooling(model_directory)
            self.pool = _POOLING[pooling_mode]
            # On a CPU, eager attention is faster than the fused kernel. Its memory is quadratic in the
            # length, which a decoder's long context cannot afford.
            is_eager = self.device.type == "cpu" and pooling_mode != "lasttoken"
            self.model = weights.load_pretrained(
                AutoModel,
                model_directory,
                compute.device,
                settings.dtype,
                attn_implementation="eager" if is_eager else None,
            )
            if self.model.config.is_encoder_decoder:
                raise InputError(
                    f"embed.model: {settings.model} is an encoder-decoder model; use a sentence-transformers "
                    "model that is an encoder or a decoder, such as all-MiniLM-L6-v2 or Qwen3-Embedding"
                )
            self.model.config.use_cache = False
            self.tokenizer = AutoTokenizer.from_pretrained(
                model_directory, trust_remote_code=False, mistral_format=False
            )
            sentence_config = read_optional_json(model_directory / "sentence_bert_config.json")
            self.do_lower_case = sentence_config.get("do_lower_case", False)
            self.max_length = sentence_config.get("max_seq_length") or min(
                self.tokenizer.model_max_length, self.model.config.max_position_embeddings
            )
            # The special tokens that go before and after every chunk.
            probe = self.tokenizer("a", return_special_tokens_mask=True)
            token_ids, special_mask = probe["input_ids"], probe["special_tokens_mask"]
            self.prefix_ids, self.suffix_ids = (
                token_ids[: special_mask.index(0)],
                token_ids[len(token_ids) - special_mask[::-1].index(0) :],
            )
        self.instruction = settings.instruction or ""
        (self.instruction_ids,) = self._tokenize([""])
        if 2 * len(self.instruction_ids) > self.max_length:
            raise InputError(
                f"embed.instruction has {len(self.instruction_ids)} tokens, more than half of the model's "
                f"maximum length ({self.max_length}); shorten it"
            )

    def _tokenize(self, texts: list[str]) -> list[list[int]]:
        """Tokenize the instruction and each text together, since a token may span their boundary."""
        texts = [(self.instruction + text).strip() for text in texts]
        return self.tokenizer(
            [text.lower() for text in texts] if self.do_lower_case else texts,
            add_special_tokens=False,
            return_attention_mask=False,
            return_token_type_ids=False,
        )["input_ids"]

    def _split_chunks(self, token_ids: list[int]) -> list[list[int]]:
        """Split into equal chunks within `max_length`, since a short last chunk would lack context.

        Every chunk starts with the instruction.
        """
        instruction_length = trie.count_common_prefix(self.instruction_ids, token_ids)
        prefix_ids, text_ids = (
            self.prefix_ids + token_ids[:instruction_length],
            token_ids[instruction_length:],
        )
        chunk_count = max(1, -(-len(text_ids) // (self.max_length - len(prefix_ids) - len(self.suffix_ids))))
        boundaries = [len(text_ids) * index // chunk_count for index in range(chunk_count + 1)]
        return [
            prefix_ids + text_ids[start:end] + self.suffix_ids
            for start, end in itertools.pairwise(boundaries)
        ]

    def _embed_chunks(self, chunks: tuple[list[int], ...], padded_length: int) -> Tensor:
        padding = [self.tokenizer.pad_token_id or 0]
        token_ids = torch.tensor(
            [chunk + padding * (padded_length - len(chunk)) for chunk in chunks], device=self.device
        )
        mask = (torch.arange(padded_length) < torch.tensor([[len(chunk)] for chunk in chunks])).to(
            self.device
        )
        states = self.model(input_ids=token_ids, attention_mask=mask.long()).last_hidden_state
        return functional.normalize(self.pool(states.float(), mask[..., None])).cpu()

    @torch.inference_mode()
    def encode(self, texts: list[str]) -> np.ndarray:
        return self.compute_vectors(texts, _PADDING_MULTIPLE).numpy()

    def compute_vectors(self, texts: list[str], padding_multiple: int) -> Tensor:
        """Return unit vectors [texts, D]. A long text gets the normalized mean of its chunks' vectors."""
        # Padding depends only on a chunk's length, so its vector is independent of its batch.
        chunks_by_length = collections.defaultdict(list)
        for row, token_ids in enumerate(self._tokenize(texts)):
            for chunk in self._split_chunks(token_ids):
                padded_length = -(-max(1, len(chunk)) // padding_multiple) * padding_multiple
                chunks_by_length[min(self.max_length, padded_length)].append((row, chunk))
        sums = torch.zeros(len(texts), self.model.config.hidden_size)
        for padded_length, row_chunks in sorted(chunks_by_length.items()):
            batch_size = max(1, _BATCH_TOKENS[self.device.type] // padded_length)
            for batch in itertools.batched(row_chunks, batch_size, strict=False):
                rows, chunks = zip(*batch, strict=True)
                sums.index_add_(0, torch.tensor(rows), self._embed_chunks(chunks, padded_length))
        if not sums.isfinite().all():
            raise InputError("embed.model returned non-finite vectors; try embed.dtype=float32")
        return functional.normalize(sums)
