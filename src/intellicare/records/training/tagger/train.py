"""The tagger's loss and training loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

from intellicare.errors import InputError
from intellicare.records.extraction.config import ExtractionConfig
from intellicare.records.extraction.tagger import outputs
from intellicare.records.extraction.tagger.network import TaggerNetwork
from intellicare.records.extraction.tagger.tokens import WordTokenizer
from intellicare.records.training.tagger.training_set import ABSENT, IGNORED, TrainingWindow

WARMUP_FRACTION = 0.06
# For the parameters that are not pretrained. `shape_embedding` is added to embeddings of magnitude 0.05, so
# large updates would distort the encoder's input, whereas `distance_bias` is in logits.
LEARNING_RATE_BY_MODULE = {"head": 1.5e-3, "shape_embedding": 4e-4, "distance_bias": 1e-2}
# Weights of each summed loss, relative to the tag of one word and kind.
CLASS_WEIGHT, POINTER_WEIGHT, REQUEST_WEIGHT = 0.5, 0.3, 1.5


def create_network(settings: ExtractionConfig) -> tuple[TaggerNetwork, WordTokenizer]:
    """Load the pretrained encoder `settings.model`, and add untrained outputs."""
    torch.manual_seed(settings.seed)
    try:
        encoder = AutoModel.from_pretrained(settings.model, revision=settings.revision, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(settings.model, revision=settings.revision)
    except (OSError, ValueError) as error:
        raise InputError(f"extraction.model: cannot load {settings.model}: {error}") from None
    return TaggerNetwork(encoder), WordTokenizer(tokenizer.backend_tokenizer)


def _sum_cross_entropy(logits: torch.Tensor, labels: np.ndarray | list[int]) -> torch.Tensor:
    label_tensor = torch.as_tensor(labels, device=logits.device).flatten()
    return functional.cross_entropy(logits.flatten(0, -2), label_tensor, reduction="sum")


def _compute_query_loss(
    network: TaggerNetwork, vectors: torch.Tensor, is_word: np.ndarray, windows: Sequence[TrainingWindow]
) -> torch.Tensor | float:
    """Return the summed loss of the classes and pointers. Column 0 of `vectors` is the special token."""
    queries = [(row, window, query) for row, window in enumerate(windows) for query in window.queries]
    if not queries:
        return 0.0
    rows, starts, ends, source_tokens, anchors = np.array(
        [(row, window.start, window.end, query.token, query.anchor) for row, window, query in queries]
    ).T
    sources = vectors[rows, source_tokens - starts + 1]
    loss: torch.Tensor | float = 0.0
    for name, classes in outputs.CLASSES.items():
        labels = [
            classes.index(query.classes[name]) if name in query.classes else IGNORED for *_, query in queries
        ]
        weight = CLASS_WEIGHT if name in ("negated", "subject", "status") else REQUEST_WEIGHT
        loss = loss + weight * _sum_cross_entropy(sources[:, outputs.COLUMNS[name]], labels)

    pointers = np.array([query.pointers for *_, query in queries])
    is_inside = (pointers >= starts[:, None]) & (pointers < ends[:, None])
    columns = np.where(is_inside, pointers - starts[:, None] + 1, np.where(pointers == ABSENT, 0, IGNORED))
    used = np.flatnonzero((columns != IGNORED).any(1))
    distances = np.arange(vectors.shape[1]) - (anchors - starts + 1)[used, None]
    logits = outputs.compute_pointer_logits(
        sources[used],
        vectors[rows[used]],
        torch.as_tensor(distances, device=vectors.device),
        network.distance_bias,
    )
    logits = logits.masked_fill(torch.as_tensor(~is_word[rows[used], :, None], device=vectors.device), -1e4)
    logits[:, 0] = 0  # "absent"
    return loss + POINTER_WEIGHT * _sum_cross_entropy(logits.transpose(1, 2), columns[used])


def compute_loss(
    network: TaggerNetwork, tokenizer: WordTokenizer, windows: Sequence[TrainingWindow]
) -> torch.Tensor:
    """Return the loss summed over `windows`."""
    batch = tokenizer.build_batch([window[:3] for window in windows])
    vectors = network.run_batch(batch)
    tags = np.full((*vectors.shape[:2], len(outputs.TAGGED_KINDS)), IGNORED)
    for row, window in enumerate(windows):
        tags[row, 1 : 1 + window.end - window.start] = window.tags[window.start : window.end]
    tag_loss = _sum_cross_entropy(vectors[..., outputs.COLUMNS["tags"]].unflatten(-1, (-1, 3)), tags)
    return tag_loss + _compute_query_loss(network, vectors, batch["shapes"] > 0, windows)


def train_network(
    network: TaggerNetwork,
    tokenizer: WordTokenizer,
    batches: Sequence[Sequence[TrainingWindow]],
    settings: ExtractionConfig,
) -> list[float]:
    """Train `network` in place on its device, with linear warmup and decay. Return each step's loss."""
    if not batches:
        raise InputError("extraction.epochs names no available corpus, so there is nothing to train on")
    torch.manual_seed(settings.seed)
    network.eval()  # disables dropout, which slows each step on a CPU
    groups: list[dict[str, Any]] = [
        {
            "params": [tensor for name, tensor in network.named_parameters() if name.startswith(module)],
            "lr": learning_rate,
        }
        for module, learning_rate in {"encoder": settings.learning_rate, **LEARNING_RATE_BY_MODULE}.items()
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    warmup_steps = max(1, WARMUP_FRACTION * len(batches))
    scheduler = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warmup_steps, 1) * (1 - step / len(batches))
    )
    losses = []
    for step, windows in enumerate(tqdm(batches, "Training the tagger", disable=None), 1):
        loss = compute_loss(network, tokenizer, windows) / settings.batch_tokens
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
            raise InputError(f"non-finite gradient at step {step}; lower extraction.learning_rate")
        optimizer.step()
        optimizer.zero_grad()
        scheduler.step()
        losses.append(round(loss.item(), 4))
    return losses
