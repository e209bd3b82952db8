"""The training loop that encoders and fusion heads share."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from intellicare.errors import InputError
from intellicare.models.config import TrainingSchedule
from intellicare.models.targets import Targets
from intellicare.ranking import count_unweighted_pairs

SCORING_BATCH_SIZE = 256
LOG_TEMPERATURE_PRIOR_STD = 0.3  # of a normal prior with mean 0

# Maps row indices of the visits to logits [B, classes] and a penalty that is added to the training loss.
type ForwardFunction = Callable[[Tensor], tuple[Tensor, Tensor | float]]


def compute_auroc(logits: Tensor, labels: Tensor) -> float:
    """Return the one-vs-rest AUROC weighted by class size, or NaN with fewer than two classes."""
    scores, classes = logits.double().softmax(1).numpy(), labels.numpy()
    if len(present_classes := np.unique(classes)) < 2:
        return math.nan
    weighted_sum = 0.0
    for label in present_classes:
        positives, negatives, discordant = count_unweighted_pairs(classes == label, scores[:, label])
        weighted_sum += ((positives * negatives - discordant) / negatives).item()
    return float(weighted_sum / len(classes))


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """Return the MAP temperature under a prior centred on 1, which regularizes small samples."""
    logits = logits.double()

    def compute_objective(log_temperature: float) -> float:
        log_loss = float(cross_entropy(logits / math.exp(log_temperature), labels, reduction="sum"))
        return log_loss + (log_temperature / LOG_TEMPERATURE_PRIOR_STD) ** 2 / 2

    return math.exp(min((step / 100 for step in range(-200, 201)), key=compute_objective))


class TrainingResult(NamedTuple):
    valid_logits: Tensor  # of the best epoch
    curves: pd.DataFrame  # tables.CURVES


class EarlyStopping(NamedTuple):
    """Rank epochs by validation loss, and stop after `epoch_count` epochs without an improvement."""

    epoch_count: int
    transform_logits: Callable[[Tensor], Tensor]  # applied to the validation logits before the metrics


def _swap_values(averages: list[Tensor], parameters: list[Tensor]) -> None:
    """Exchange the values of each pair of tensors. `averages` is empty if weights are not averaged."""
    for average, parameter in zip(averages, parameters, strict=False):
        values = parameter.clone()
        parameter.copy_(average)
        average.copy_(values)


def fit_model(
    model: nn.Module,
    forward: ForwardFunction,
    targets: Targets,
    schedule: TrainingSchedule,
    name: str,
    seed: int,
    *,
    refit: Callable[[int], None] = lambda epoch: None,
    scoring_batch_size: int = SCORING_BATCH_SIZE,
    early_stopping: EarlyStopping | None = None,
    averaging_decay: float = 0.0,
) -> TrainingResult:
    """Train `model`, restore its best validation epoch and leave it in evaluation mode.

    Epochs are ranked by AUROC, then by loss; the latest wins a tie. `refit(epoch)` updates the state that
    is not learnt by gradient descent, before the first epoch and after each epoch. With a positive
    `averaging_decay`, the validated weights are an exponential moving average over the epochs.
    """
    parameters = [parameter.detach() for parameter in model.parameters()]
    averages = [parameter.clone() for parameter in parameters] if averaging_decay else []
    optimizer = torch.optim.Adam(model.parameters(), schedule.learning_rate, fused=True)
    # A separate generator gives all models with the same seed the same batch order.
    shuffle_generator = torch.Generator().manual_seed(seed)
    valid_labels = targets.labels[targets.valid]
    best_score, last_improved_epoch, curves = (-math.inf, -math.inf), 0, []
    with torch.no_grad():
        model.eval()
        refit(0)
    step_count = schedule.epochs * math.ceil(len(targets.train) / schedule.batch_size)
    with tqdm(
        total=step_count, desc=f"{name} {targets.task}", unit="batch", leave=False, delay=2
    ) as progress:
        for epoch in range(1, schedule.epochs + 1):
            model.train()
            losses = []
            shuffled_rows = targets.train[torch.randperm(len(targets.train), generator=shuffle_generator)]
            for rows in shuffled_rows.split(schedule.batch_size):
                logits, penalty = forward(rows)
                loss = cross_entropy(logits, targets.labels[rows].to(logits.device))
                (loss + penalty).backward()
                optimizer.step()
                optimizer.zero_grad()
                losses.append(loss.detach() * len(rows))
                progress.update()
            train_loss = float(torch.stack(losses).sum()) / len(shuffled_rows)
            if not math.isfinite(train_loss):
                raise InputError(f"training {name} on {targets.task} diverged; lower its learning_rate")

            for average, parameter in zip(averages, parameters, strict=False):
                average.lerp_(parameter, (1 - averaging_decay) / (1 - averaging_decay**epoch))
            _swap_values(averages, parameters)
            with torch.no_grad():
                model.eval()
                refit(epoch)
                batch_logits = [
                    forward(rows)[0].cpu() for rows in targets.valid.split(scoring_batch_size) if len(rows)
                ]
            logits = torch.cat([torch.empty(0, targets.class_count), *batch_logits])
            if early_stopping:
                logits = early_stopping.transform_logits(logits)
            valid_loss, valid_auroc = (
                float(cross_entropy(logits, valid_labels)),
                compute_auroc(logits, valid_labels),
            )
            curves.append((targets.task, name, seed, epoch, train_loss, valid_loss, valid_auroc))
            score = tuple(np.nan_to_num([0 if early_stopping else valid_auroc, -valid_loss]))
            if score > best_score:
                last_improved_epoch = epoch
            if score >= best_score:
                best_score, best_logits = score, logits
                best_state = {key: value.clone() for key, value in model.state_dict().items()}
            _swap_values(averages, parameters)
            if early_stopping and epoch - last_improved_epoch >= early_stopping.epoch_count:
                break
    model.load_state_dict(best_state)
    columns = ["task", "model", "seed", "epoch", "train_loss", "valid_loss", "valid_auroc"]
    return TrainingResult(best_logits, pd.DataFrame(curves, columns=columns))
