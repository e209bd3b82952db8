"""Fine-tuning the embedder on one task, fully or with LoRA, against a fixed linear head."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from intellicare.baselines.ensemble import compute_clipped_log
from intellicare.compute_config import ComputeConfig
from intellicare.errors import InputError
from intellicare.hardware import use_reproducible_kernels
from intellicare.llm.embed_config import EmbedConfig
from intellicare.llm.embedding_model import EmbeddingModel
from intellicare.text_models.config import TextConfig
from intellicare.text_models.head import LinearHead

MAX_FULL_TUNING_PARAMETERS = 500_000_000  # above it, `lora_rank: auto` selects LoRA
_AUTO_LORA_RANK = 16
_FULL_LEARNING_RATE, _LORA_LEARNING_RATE = 3e-5, 2e-4
_WARMUP_FRACTION = 0.1
_TRAINING_PADDING_MULTIPLE = 32  # coarse, so that a batch takes few forward passes
_ENCODE_BATCH_SIZE = 4096  # texts


class LabelledTexts(NamedTuple):
    texts: list[str]
    labels: np.ndarray


class TunableEmbedder:
    """An embedder whose trainable weights are float32: LoRA adapters, or all but the token embeddings."""

    def __init__(
        self,
        settings: EmbedConfig,
        compute: ComputeConfig,
        lora_rank: int | Literal["auto"] | None,
        seed: int = 0,
    ) -> None:
        if settings.dtype == "float16":  # its gradients would underflow
            settings = settings.model_copy(update={"dtype": "auto"})
        self.base = EmbeddingModel(settings, compute)
        model = self.base.model
        if lora_rank == "auto":
            lora_rank = _AUTO_LORA_RANK if model.num_parameters() > MAX_FULL_TUNING_PARAMETERS else None
        self.lora_rank: int | None = lora_rank
        if getattr(model, "pooler", None) is not None:  # unused, and random if the files lack it
            model.pooler = None
        if lora_rank is None:
            model.float().requires_grad_(True).get_input_embeddings().requires_grad_(False)
        else:
            import peft

            torch.manual_seed(seed)
            adapter = peft.LoraConfig(r=lora_rank, lora_alpha=2 * lora_rank, target_modules="all-linear")
            peft.inject_adapter_in_model(adapter, model).eval()
        self.weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        for weight in self.weights.values():
            weight.data = weight.data.float()

    def encode(self, texts: list[str]) -> np.ndarray:
        self.base.model.eval()
        starts = range(0, len(texts), _ENCODE_BATCH_SIZE)
        return np.concatenate(
            [self.base.encode(texts[start : start + _ENCODE_BATCH_SIZE]) for start in starts]
        )

    def copy_weights(self) -> dict[str, np.ndarray]:
        return {name: weight.detach().cpu().numpy().copy() for name, weight in self.weights.items()}

    def load_weights(self, arrays: Mapping[str, np.ndarray]) -> None:
        if arrays.keys() != self.weights.keys():
            raise InputError(
                "embed.model: its weights have other names than those that `text` fine-tuned; use the "
                "transformers version of training, or train again"
            )
        for name, weight in self.weights.items():
            weight.data.copy_(torch.tensor(arrays[name]))


def _train_epoch(
    embedder: TunableEmbedder,
    head: LinearHead,
    batches: list[LabelledTexts],
    scheduler: torch.optim.lr_scheduler.LRScheduler,
    progress: tqdm,
) -> None:
    coefficients, intercepts = (torch.tensor(array, dtype=torch.float32) for array in head[:2])
    embedder.base.model.train()
    for texts, labels in batches:
        logits = embedder.base.compute_vectors(texts, _TRAINING_PADDING_MULTIPLE) @ coefficients + intercepts
        functional.cross_entropy(logits, torch.tensor(labels)).backward()
        if not math.isfinite(torch.nn.utils.clip_grad_norm_(embedder.weights.values(), 1.0)):
            raise InputError(
                f"non-finite gradient at step {scheduler.last_epoch + 1}; lower "
                "text_models.text.learning_rate, or set embed.dtype=float32"
            )
        scheduler.optimizer.step()
        scheduler.optimizer.zero_grad()
        scheduler.step()
        progress.update()


def _create_scheduler(
    embedder: TunableEmbedder, config: TextConfig, step_count: int
) -> torch.optim.lr_scheduler.LRScheduler:
    """Return a schedule of linear warmup and then linear decay, on a new AdamW optimizer."""
    default_rate = _LORA_LEARNING_RATE if embedder.lora_rank else _FULL_LEARNING_RATE
    optimizer = torch.optim.AdamW(embedder.weights.values(), config.learning_rate or default_rate, fused=True)
    warmup_count = math.ceil(_WARMUP_FRACTION * step_count)
    return torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min((step + 1) / warmup_count, (step_count - step) / (step_count - warmup_count + 1)),
    )


def fine_tune_embedder(
    embedder: TunableEmbedder,
    head: LinearHead,
    training: LabelledTexts,
    validation: LabelledTexts,
    config: TextConfig,
) -> LinearHead:
    """Train `embedder` in place, and return `head` calibrated on `validation`.

    `head` was fitted on the untuned vectors, and stays fixed, which keeps its smoothing of ordered classes.
    The epoch with the lowest validation log loss is kept. Epoch 0, the untuned embedder, is a candidate.
    """
    if not validation.texts:
        raise InputError("text_models.text.fine_tune needs labelled validation stays; raise split.valid")

    def evaluate_epoch() -> tuple[float, LinearHead]:
        vectors = embedder.encode(validation.texts)
        calibrated_head = head.recalibrate(head.predict_logits(vectors), validation.labels)
        probabilities = calibrated_head.predict(vectors)[np.arange(len(vectors)), validation.labels]
        return -compute_clipped_log(probabilities).mean(), calibrated_head

    if embedder.lora_rank and embedder.base.model.supports_gradient_checkpointing:
        embedder.base.model.activation_checkpointing_enable({"use_reentrant": False})
    batch_count, rng = math.ceil(len(training.texts) / config.batch_size), np.random.default_rng(config.seed)
    scheduler = _create_scheduler(embedder, config, config.epochs * batch_count)
    (best_loss, best_head), best_weights, best_epoch = evaluate_epoch(), embedder.copy_weights(), 0
    torch.manual_seed(config.seed)
    with (
        use_reproducible_kernels(embedder.base.device),
        tqdm(total=config.epochs * batch_count, desc="Fine-tuning", unit="step", delay=2) as progress,
    ):
        for epoch in range(1, config.epochs + 1):
            batches = [
                LabelledTexts([training.texts[row] for row in rows], training.labels[rows])
                for rows in np.array_split(rng.permutation(len(training.texts)), batch_count)
            ]
            try:
                _train_epoch(embedder, head, batches, scheduler, progress)
            except torch.OutOfMemoryError:
                raise InputError(
                    "embed.model: out of GPU memory during fine-tuning; lower text_models.text.batch_size "
                    f"({config.batch_size}), or set text_models.text.lora_rank"
                ) from None
            loss, calibrated_head = evaluate_epoch()
            if loss < best_loss:
                best_loss, best_head, best_weights, best_epoch = (
                    loss,
                    calibrated_head,
                    embedder.copy_weights(),
                    epoch,
                )
    tqdm.write(f"Kept epoch {best_epoch} of {config.epochs}, which has the lowest validation log loss.")
    embedder.load_weights(best_weights)
    return best_head
