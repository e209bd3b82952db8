"""The shape of a fusion head, and row-indexed access to its inputs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from intellicare.errors import InputError
from intellicare.models.heads.refinement import Refinement
from intellicare.models.training import SCORING_BATCH_SIZE
from intellicare.prompts.embeddings import AnalysisEmbeddings
from intellicare.variants import get_variant, reads_prompt_embedding

type TextSource = Literal["prompt", "analyses"]


class FusionHeadSpec(NamedTuple):
    variant: str
    analyses: int  # the number of texts per stay
    state: int  # the dimension of h
    text: int  # the dimension of a text embedding
    width: int
    classes: int
    # Release 0.1.0 stored neither of these.
    is_tuned: bool = False
    is_half_precision: bool = False  # whether the embeddings were float16 in training

    @property
    def text_sources(self) -> list[TextSource]:
        sources: list[TextSource] = ["prompt"] if reads_prompt_embedding(self.variant) else []
        if get_variant(self.variant).text_source == "analyses":
            sources.append("analyses")
        return sources

    def create_refinement(self) -> Refinement:
        return Refinement(
            self.state,
            self.text,
            self.width,
            rectify=self.variant != "no_rectification",
            by_perplexity=self.variant != "no_perplexity",
        )


def split_batches(rows: Tensor) -> tuple[Tensor, ...]:
    return rows.split(SCORING_BATCH_SIZE)


@dataclass(frozen=True)
class HeadInputs:
    """CPU tensors with one row per stay, which may be memory-mapped. Only `shuffled` has `donors`."""

    spec: FusionHeadSpec
    h: Tensor
    embeddings: AnalysisEmbeddings | None
    donors: Tensor | None

    def __post_init__(self) -> None:
        variant, embeddings = self.spec.variant, self.embeddings
        if variant == "shuffled" and self.donors is None:
            raise InputError("+shuffled reads training patients' analyses, so it cannot score new stays")
        for source in self.spec.text_sources:
            if embeddings is None or getattr(embeddings, source).shape[-1] != self.spec.text:
                raise InputError(f"+{variant} needs embeddings from the embed.model that it was trained with")
            if source == "analyses" and embeddings.analyses.shape[1] < (count := self.spec.analyses):
                raise InputError(f"+{variant} needs {count} analyses per stay; set llm.samples >= {count}")

    def get_texts(self, source: TextSource, rows: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
        """Return embeddings [B, K, D] and perplexities [B, K]. A prompt counts as one text of weight 1."""
        return self._read_texts(source, rows if self.donors is None else self.donors[rows], device)

    def _read_texts(self, source: TextSource, rows: Tensor, device: torch.device) -> tuple[Tensor, Tensor]:
        assert self.embeddings is not None
        if source == "prompt":
            texts, perplexity = self.embeddings.prompt[rows, None], torch.full((len(rows), 1), math.e)
        else:
            index = rows, slice(self.spec.analyses)
            texts, perplexity = self.embeddings.analyses[index], self.embeddings.perplexity[index]
        if self.spec.is_half_precision:  # scoring rounds new embeddings as the `embed` stage did
            texts = texts.half()
        return texts.to(device).float(), perplexity.to(device).float()

    def iterate_values(self, source: TextSource | Literal["state"], rows: Tensor) -> Iterator[Tensor]:
        """Yield the values of `source` for `rows` in batches, on the CPU, ignoring `donors`."""
        for batch_rows in split_batches(rows):
            yield (
                self.h[batch_rows]
                if source == "state"
                else self._read_texts(source, batch_rows, self.h.device)[0]
            )
