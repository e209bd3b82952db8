"""The paper's head (`fusion.tune: false`): one correction from all inputs, trained on a fixed schedule."""

import torch
from torch import Tensor, nn

from intellicare.models import training
from intellicare.models.config import TrainingSchedule
from intellicare.models.heads.inputs import FusionHeadSpec, HeadInputs
from intellicare.models.heads.standardizer import Standardizer
from intellicare.models.targets import Targets


class JointHead(nn.Module):
    """The attribute names of the submodules are the state-dict keys of exported models."""

    def __init__(self, spec: FusionHeadSpec) -> None:
        super().__init__()
        self.state_scale = Standardizer(spec.state)
        self.text_modules = {}
        # The prefix distinguishes the prompt's modules in `hybrid`, which has two sources.
        for source, prefix in zip(reversed(spec.text_sources), ("", "prompt_"), strict=False):
            self.text_modules[source] = scale, refinement = Standardizer(spec.text), spec.create_refinement()
            self.add_module(f"{prefix}text_scale", scale)
            self.add_module(f"{prefix}refinement", refinement)
        self.correction = nn.Linear(spec.state + spec.width * len(self.text_modules), spec.classes)
        for parameter in self.correction.parameters():  # the initial logits equal the encoder's
            nn.init.zeros_(parameter)

    def _refine_texts(self, inputs: HeadInputs, rows: Tensor) -> tuple[Tensor, list[tuple[Tensor, ...]]]:
        """Return the standardized state, and the output of each source's Refinement."""
        state = self.state_scale(inputs.h[rows].to(self.correction.weight.device))
        outputs = []
        for source, (scale, refinement) in self.text_modules.items():
            texts, perplexity = inputs.get_texts(source, rows, state.device)
            outputs.append(refinement(state, scale(texts), perplexity))
        return state, outputs

    def forward(self, inputs: HeadInputs, logits: Tensor, rows: Tensor) -> Tensor:
        state, outputs = self._refine_texts(inputs, rows)
        features = torch.cat([state, *(refined for refined, _, _ in outputs)], 1)
        return logits[rows].to(state.device) + self.correction(features)

    def compute_analysis_weights(self, inputs: HeadInputs, rows: Tensor) -> tuple[Tensor, ...]:
        return self._refine_texts(inputs, rows)[1][0][1:]

    def fit(
        self,
        inputs: HeadInputs,
        logits: Tensor,
        targets: Targets,
        schedule: TrainingSchedule,
        name: str,
        seed: int,
    ) -> training.TrainingResult:
        self.state_scale.fit(inputs.iterate_values("state", targets.train))
        for source, (scale, _) in self.text_modules.items():
            scale.fit(inputs.iterate_values(source, targets.train))
        return training.fit_model(
            self, lambda rows: (self(inputs, logits, rows), 0.0), targets, schedule, name, seed
        )
