"""The versions of the code and of the pretrained models that produced a report."""

import importlib.metadata
import subprocess
from pathlib import Path

from intellicare.errors import InputError
from intellicare.llm import hub
from intellicare.llm.config import LlmConfig
from intellicare.llm.embed_config import EmbedConfig


def strip_model_directory(model: str) -> str:
    """Return `model` unchanged if it is a hub id, or its last component if it is a path."""
    return Path(model).name if model.startswith(("/", "~", ".")) or model.count("/") > 1 else model


def describe_code(directory: Path) -> dict[str, str]:
    """Return the package version, and the git commit that is checked out in `directory`."""

    def run_git(*arguments: str) -> str:
        return subprocess.run(
            ["git", *arguments], cwd=directory, capture_output=True, text=True
        ).stdout.strip()

    commit = run_git("rev-parse", "--verify", "--quiet", "HEAD") or "none"
    if run_git("status", "--porcelain", "--", "src", "stages"):
        commit += ", with uncommitted changes to the code"
    return {"IntelliCare version": importlib.metadata.version("intellicare"), "Git commit": commit}


def describe_model_revision(parameter: str, settings: LlmConfig | EmbedConfig) -> str:
    """Return the model's name with its commit on the hub, or with the content hash of its directory."""
    try:
        revision = hub.pin_revision(parameter, settings).revision
    except InputError:
        revision = settings.revision or "unknown (the model is not on this machine)"
    return f"{strip_model_directory(settings.model)}, revision {revision}"
