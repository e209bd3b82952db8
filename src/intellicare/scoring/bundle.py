"""A model directory: all files that scoring requires, without patient ids or labels."""

import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from intellicare.config_base import ConfigSection
from intellicare.ehr.config import DataConfig, TaskDefinitions
from intellicare.errors import InputError
from intellicare.evaluation.config import EvaluationConfig
from intellicare.io.files import create_missing_directories, read_json, write_json
from intellicare.io.formats import check_format_version
from intellicare.io.temporary import create_temporary_directory
from intellicare.llm import hub
from intellicare.llm.config import LlmConfig
from intellicare.llm.embed_config import EmbedConfig
from intellicare.scoring.embedder_identity import EmbedderIdentity, read_embedder_identity
from intellicare.scoring.integrity import compute_checksums, verify_files
from intellicare.scoring.llm_identity import compute_llm_checksums
from intellicare.scoring.profile import InputProfile
from intellicare.variants import BASELINES, CODES_BASELINE, get_variant

if TYPE_CHECKING:
    from intellicare.config import Params

FORMAT_VERSION = 2
STAY_DIGESTS, INPUT_DIGESTS = (
    "stay-digests",
    "input-digests",
)  # each the stem of a JSON and a safetensors file

NOTICE = """\
This directory is an IntelliCare model. Apply it with `intellicare predict INPUT --from DIR --out FILE`.

It is as restricted as the data that it was trained on. It holds no ids or labels of patients, but it
does hold the set of diagnosis and procedure codes of every training stay, which cohort placement
needs, and hashes of each stay's codes, age, sex, predictors and last measurements. It also holds the
names of the training codes, measurements and categories, quantiles of their values, and the study's
filter and prompt templates. A fine-tuned embedder may have memorized training records. These can
identify a person. Share it only with those who may see the data.
"""


class BundleManifest(ConfigSection):
    format: Literal[1, 2]
    trained_on: str  # data.source of the training run
    tasks: list[str]
    encoders: list[str]
    seeds: list[int]
    variants: list[str]
    data: DataConfig
    llm: LlmConfig
    embed: EmbedConfig
    # Release 0.1.0 wrote none of the following keys.
    excludes_death_codes: bool = False
    embedder: EmbedderIdentity | None = None
    no_better_than_chance: dict[str, list[str]] = Field(default_factory=dict)  # model names by task
    checksums: dict[str, str] = Field(default_factory=dict)  # SHA-256 by relative path
    # Format 1 has none of the following keys.
    baselines: list[str] = Field(default_factory=lambda: list(BASELINES))
    text_models: list[str] = Field(default_factory=list)
    main_prompt: str = "full"
    llm_checksums: dict[str, str] = Field(default_factory=dict)  # SHA-256 by file name of llm.model
    task_definitions: TaskDefinitions = Field(default_factory=dict)
    evaluation: EvaluationConfig | None = None
    is_filter_withheld: bool = False  # data.filter named ids, so it is not stored
    inputs: InputProfile | None = None  # None if there is no feature model

    @property
    def prompts(self) -> list[str]:
        """The prompts that the variants read."""
        names = (get_variant(variant, self.main_prompt).prompt for variant in self.variants)
        return [name for name in dict.fromkeys(names) if name]


@dataclass(frozen=True)
class Bundle:
    directory: Path
    manifest: BundleManifest
    training_embed_config: EmbedConfig  # `manifest.embed` before any override
    training_llm_config: LlmConfig  # likewise `manifest.llm`

    @classmethod
    def open(cls, directory: Path) -> Bundle:
        """Read the manifest in `directory` and verify every file."""
        try:
            values = read_json(directory / "manifest.json")
            if values["format"] != 1:
                check_format_version(values["format"], FORMAT_VERSION, directory)
            manifest = BundleManifest.model_validate(values)
        except OSError, ValueError, KeyError, TypeError:
            raise InputError(
                f"{directory} contains no trained model (no readable manifest.json); "
                "run `dvc repro`, or specify a directory that `intellicare export` wrote"
            ) from None
        bundle = cls(directory, manifest, manifest.embed, manifest.llm)
        verify_files(directory, bundle._iterate_required_files(), manifest.checksums)
        return bundle

    @classmethod
    def create(
        cls, directory: Path, params: Params, baselines: Sequence[str], inputs: InputProfile | None
    ) -> Bundle:
        """Create the directory, which `open` rejects until `finalize` has run.

        The manifest omits the settings that apply only to the training files.
        """
        is_filter_withheld = bool(re.search(r"(?i)(patient|visit)[\W_]*id", params.data.filter or ""))
        omitted_keys = ["code_maps", "visit_ids", "max_visits", "end_date", "events"]
        omitted_keys += ["filter"] if is_filter_withheld else []
        manifest = BundleManifest(
            format=2,
            trained_on=params.data.source,
            tasks=params.tasks,
            encoders=params.encoders,
            seeds=params.seeds,
            # +shuffled reads other patients' analyses, which must not be exported with a model.
            variants=[name for name in params.variants if name != "shuffled"],
            data=params.data.model_copy(
                update=dict.fromkeys(omitted_keys) | {"source": "table", "path": Path(), "labels": {}}
            ),
            llm=params.llm,
            embed=params.embed,
            excludes_death_codes=params.data.rules == "corrected",
            baselines=list(baselines),
            text_models=list(params.text_models),
            main_prompt=params.variant_plan.main_prompt,
            task_definitions=params.task_definitions,
            evaluation=params.evaluation,
            is_filter_withheld=is_filter_withheld,
            inputs=inputs,
        )
        # Pin the revisions, or another machine could give the heads embeddings from a newer one.
        if manifest.prompts or "llm_score" in params.text_models:
            llm = hub.pin_revision("llm.model", params.llm)
            manifest = manifest.model_copy(
                update={"llm": llm, "llm_checksums": compute_llm_checksums(llm, params.compute)}
            )
        if manifest.prompts or "titles" in baselines or "text" in params.text_models:
            embed = hub.pin_revision("embed.model", params.embed)
            manifest = manifest.model_copy(
                update={"embed": embed, "embedder": read_embedder_identity(params.embed)}
            )
        create_missing_directories(directory)
        return cls(directory, manifest, manifest.embed, manifest.llm)

    def finalize(self, no_better_than_chance: dict[str, list[str]]) -> None:
        """Write the manifest, with the checksums of the files written so far."""
        updates = {
            "no_better_than_chance": no_better_than_chance,
            "checksums": compute_checksums(self.directory),
        }
        (self.directory / "README.txt").write_text(NOTICE)
        manifest = self.manifest.model_copy(update=updates)
        write_json(manifest.model_dump(mode="json"), self.directory / "manifest.json")

    def _iterate_required_files(self) -> Iterator[Path]:
        stems = [self.cohorts_directory / "model"]
        stems += [self.features_directory / "model"] if self.manifest.inputs else []
        for task, name in product(self.manifest.tasks, self.models):
            if name in ("stack", *self.manifest.baselines, *self.manifest.text_models):
                stems.append(self.get_model_directory(task, name) / "model")
            else:
                components = (
                    ["head"] if "+" in name else ["encoder", "graph"] if name == "graphcare" else ["encoder"]
                )
                stems += [
                    self.get_model_directory(task, name, seed) / component
                    for seed in self.manifest.seeds
                    for component in components
                ]
        yield from (stem.with_suffix(suffix) for stem in stems for suffix in (".json", ".safetensors"))
        for task in self.manifest.tasks if "boosting" in self.manifest.baselines else ():
            yield self.get_model_directory(task, "boosting") / "trees.txt"
        yield self.training_codes_file

    @property
    def models(self) -> list[str]:
        suffixes = ["", *(f"+{variant}" for variant in self.manifest.variants)]
        return [
            "stack",
            *self.manifest.baselines,
            *self.manifest.text_models,
            *(name + suffix for name in self.manifest.encoders for suffix in suffixes),
        ]

    @property
    def featureless_models(self) -> list[str]:
        """The models that read no predictor, event or earlier stay, with CODES_BASELINE first."""
        names = ["age_sex", "titles"]
        if CODES_BASELINE in self.manifest.baselines:  # it is trained only with cohorts of codes
            names = [CODES_BASELINE, "cohort", *names]
        return [name for name in names if name in self.manifest.baselines]

    @property
    def code_maps_directory(self) -> Path:
        """The code map directory, which does not exist if the study used no code maps."""
        return self.directory / "code-maps"

    @property
    def training_codes_file(self) -> Path:
        """The JSON file that maps kind -> training code -> title in the source, or null."""
        return self.directory / "codes.json"

    @property
    def cohorts_directory(self) -> Path:
        return self.directory / "cohorts"

    @property
    def features_directory(self) -> Path:
        return self.directory / "features"

    @property
    def titles_file(self) -> Path:
        """The TITLES rows of the training stays, which exist only in format 2 with the `titles` baseline."""
        return self.directory / "titles.parquet"

    def has_encoder_history(self) -> bool:
        """Return whether the encoders read a patient's earlier stays."""
        task, seed = self.manifest.tasks[0], self.manifest.seeds[0]
        return any(
            read_json(self.get_model_directory(task, name, seed) / "encoder.json")["settings"]["history"]
            for name in self.manifest.encoders[:1]
        )

    def get_model_directory(self, task: str, name: str, seed: int = 0) -> Path:
        return self.directory / "models" / task / f"{name}-{seed}"

    def copy_to(self, target: Path) -> None:
        """Copy the directory to `target` atomically. `target` must not exist or must be empty."""
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise InputError(f"{target} already exists; specify a new or empty directory")
        if target.resolve().is_relative_to(self.directory.resolve()):
            raise InputError(f"{target} is inside the model directory; specify another path")
        target = target.resolve()
        create_missing_directories(target.parent)
        with create_temporary_directory(target.parent) as temporary_directory:
            copy_directory = shutil.copytree(self.directory, temporary_directory / "model")
            Bundle.open(copy_directory)  # a concurrent run may have rewritten the source during the copy
            # A directory exported inside a study must not enter its git history.
            (copy_directory / ".gitignore").write_text("*\n")
            copy_directory.chmod(0o700)
            copy_directory.replace(target)
