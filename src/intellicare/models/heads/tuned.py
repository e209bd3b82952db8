"""The tuned head (`fusion.tune: true`): one branch per input, each fitted and weighted in turn."""

import copy
from typing import Literal, NamedTuple

import pandas as pd
import torch
from torch import Tensor, nn

from intellicare.models import training
from intellicare.models.config import TrainingSchedule
from intellicare.models.heads.blending import Blend, Blender
from intellicare.models.heads.inputs import FusionHeadSpec, HeadInputs, TextSource, split_batches
from intellicare.models.heads.standardizer import Standardizer
from intellicare.models.layers.dropout import ByteDropout
from intellicare.models.ordinal import smooth_class_weights
from intellicare.models.targets import Targets

EARLY_STOPPING_EPOCHS = 3


class Candidate(NamedTuple):
    # The multiple of the logits so far that is added to a branch's output in training. The encoder's
    # logits are overfitted on the training stays, so at 1 they may leave a branch no residual to learn.
    offset_scale: float
    learning_rate_factor: float
    dropout: float


CANDIDATES = (Candidate(0.0, 30.0, 0.3), Candidate(0.5, 10.0, 0.1), Candidate(1.0, 3.0, 0.1))


class Branch(nn.Module):
    """Logits [B, classes] that are linear in the mean of one input and, for analyses, in their refinement."""

    blend_weights: Tensor  # of the logits so far and of this branch

    def __init__(self, spec: FusionHeadSpec, source: TextSource | Literal["state"]) -> None:
        super().__init__()
        self.source = source
        input_size = spec.state if source == "state" else spec.text
        self.scale, self.dropout = Standardizer(input_size), ByteDropout(0)
        if source == "analyses":
            self.state_scale, self.refinement = Standardizer(spec.state), spec.create_refinement()
            input_size += spec.width
        self.output = nn.Linear(input_size, spec.classes, bias=False)
        nn.init.zeros_(self.output.weight)
        self.register_buffer("blend_weights", torch.tensor([1.0, 0.0]))

    def fit_standardizers(self, inputs: HeadInputs, rows: Tensor) -> None:
        self.scale.fit(inputs.iterate_values(self.source, rows))
        if self.source == "analyses":
            self.state_scale.fit(inputs.iterate_values("state", rows))

    def compute_features(self, inputs: HeadInputs, rows: Tensor) -> tuple[Tensor, ...]:
        """Return the input of the output layer; for analyses, also the weights alpha and beta."""
        device = self.blend_weights.device
        if self.source == "state":
            return (self.scale(inputs.h[rows].to(device)),)
        texts, perplexity = inputs.get_texts(self.source, rows, device)
        texts = self.scale(texts)
        if self.source == "prompt":
            return (texts[:, 0],)
        refined, alpha, beta = self.refinement(self.state_scale(inputs.h[rows].to(device)), texts, perplexity)
        return torch.cat([texts.mean(1), refined], 1), alpha, beta

    def forward(self, inputs: HeadInputs, rows: Tensor) -> Tensor:
        return self.output(self.dropout(self.compute_features(inputs, rows)[0]))

    def blend_logits(self, inputs: HeadInputs, base: Tensor, rows: Tensor) -> Tensor:
        base_weight, branch_weight = self.blend_weights
        return base_weight * base.to(base_weight.device) + branch_weight * self(inputs, rows)


class TunedHead(nn.Module):
    """A branch depends only on earlier ones, so `hybrid` is `prompt` plus a branch for the analyses."""

    log_base_rates: Tensor

    def __init__(self, spec: FusionHeadSpec) -> None:
        super().__init__()
        self.register_buffer("log_base_rates", torch.zeros(spec.classes))
        self.branch_list = [Branch(spec, "state"), *(Branch(spec, source) for source in spec.text_sources)]
        self.branches = nn.ModuleDict({branch.source: branch for branch in self.branch_list})

    def forward(self, inputs: HeadInputs, logits: Tensor, rows: Tensor) -> Tensor:
        base = logits[rows].to(self.log_base_rates.device) - self.log_base_rates
        for branch in self.branch_list:
            base = branch.blend_logits(inputs, base, rows)
        return self.log_base_rates + base

    def compute_analysis_weights(self, inputs: HeadInputs, rows: Tensor) -> tuple[Tensor, ...]:
        return self.branch_list[-1].compute_features(inputs, rows)[1:]

    def fit(
        self,
        inputs: HeadInputs,
        logits: Tensor,
        targets: Targets,
        schedule: TrainingSchedule,
        name: str,
        seed: int,
    ) -> training.TrainingResult:
        """Fit each branch with every candidate and keep the best. The curves are the last branch's."""
        log_base_rates = targets.compute_log_base_rates()
        self.log_base_rates.copy_(log_base_rates)
        base = logits - log_base_rates
        for branch in self.branch_list:
            branch.fit_standardizers(inputs, targets.train)
            trainer = _BranchTrainer(inputs, base, targets, schedule, name, seed)
            results = [trainer.fit_copy(branch, candidate) for candidate in CANDIDATES]
            best_branch, blend, curves = max(results, key=lambda result: result[1].gain)
            branch.load_state_dict(best_branch.state_dict())
            branch.blend_weights.copy_(torch.tensor(trainer.blender.shrink(blend)[:2]))
            with torch.no_grad():
                batches = split_batches(torch.arange(len(base)))
                base = torch.cat([branch.blend_logits(inputs, base[rows], rows).cpu() for rows in batches])
        return training.TrainingResult(log_base_rates + base[targets.valid], curves)


class _BranchTrainer:
    """Trains one branch on top of `base` [N, classes]: the logits so far, minus the log base rates."""

    def __init__(
        self,
        inputs: HeadInputs,
        base: Tensor,
        targets: Targets,
        schedule: TrainingSchedule,
        name: str,
        seed: int,
    ) -> None:
        self.inputs, self.base, self.targets = inputs, base, targets
        self.schedule, self.name, self.seed = schedule, name, seed
        self.log_base_rates = targets.compute_log_base_rates()
        self.blender = Blender(self.log_base_rates, base[targets.valid], targets.labels[targets.valid])

    def fit_copy(self, initial_branch: Branch, candidate: Candidate) -> tuple[Branch, Blend, pd.DataFrame]:
        branch = copy.deepcopy(initial_branch)
        branch.dropout = ByteDropout(candidate.dropout)
        offsets = self.log_base_rates + candidate.offset_scale * self.base

        def compute_logits(rows: Tensor) -> tuple[Tensor, float]:
            output = branch(self.inputs, rows)
            return (output + offsets[rows].to(output.device) if branch.training else output), 0.0

        learning_rate = self.schedule.learning_rate * candidate.learning_rate_factor
        torch.manual_seed(self.seed)
        with smooth_class_weights(branch.output):
            _, curves = training.fit_model(
                branch,
                compute_logits,
                self.targets,
                self.schedule.model_copy(update={"learning_rate": learning_rate}),
                self.name,
                self.seed,
                early_stopping=training.EarlyStopping(EARLY_STOPPING_EPOCHS, self.blender.compute_logits),
            )
        with torch.no_grad():
            outputs = [branch(self.inputs, rows).cpu() for rows in split_batches(self.targets.valid)]
        return branch, self.blender.fit(torch.cat(outputs)), curves
