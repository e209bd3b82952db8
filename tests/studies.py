"""A small end-to-end study, driven through dvc, git and the command line."""

import copy
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import support
import yaml

SMALL_STUDY_OVERRIDES = {
    "data.source": "mimic3",
    "data.path": "data/synthetic mimic",
    "data.max_visits": 70,
    "split.train": 0.6,
    "split.valid": 0.15,
    "split.test": 0.25,
    "tasks": ["readmission", "los"],
    "encoders": ["concare"],
    "seeds": [0],
    "prompts": ["full"],
    "cohorts.neighbours": 5,
    "llm.samples": 2,
    "llm.max_tokens": 6,
    "embed.dtype": "float32",
    "graph.triples_per_code": 1,
    "encoder.width": 16,
    "encoder.epochs": 3,
    "fusion.epochs": 3,
    "evaluation.replicates": 100,
    "evaluation.min_count": 0,
}


def install_package(requirement, target):
    """Install only the package into `target`; its dependencies come from this environment."""
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, requirement], check=True)
    return target


class StudyRunner:
    def __init__(self, root, site, environment=None):
        self.root, self.site = root, site
        author = {f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")}
        author |= {f"GIT_{role}_EMAIL": "test@example.org" for role in ("AUTHOR", "COMMITTER")}
        search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = os.environ | author | {"PATH": search_path, "PYTHONPATH": str(site)} | (environment or {})
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)

    @classmethod
    def create(cls, root, site, environment=None):
        root.mkdir()
        study = cls(root, site, environment)
        study.run("intellicare init .")
        return study

    def copy(self, root):
        shutil.copytree(self.root, root, symlinks=True)
        clone = copy.copy(self)
        clone.root, clone.env = root, dict(self.env)
        return clone

    def run(self, command, *, fails=False):
        """Run `command` in a shell and return its stdout and stderr. `fails` expects a non-zero exit."""
        process = subprocess.run(
            command,
            shell=True,
            cwd=self.root,
            env=self.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert bool(process.returncode) == fails, process.stdout
        assert "Traceback" not in process.stdout, process.stdout
        return process.stdout

    def set_params(self, overrides):
        file = self.root / "params.yaml"
        file.write_text(yaml.safe_dump(support.load_param_values(overrides, file), sort_keys=False))

    def get_models(self):
        """Return the overrides that select this study's language model and embedder."""
        values = yaml.safe_load((self.root / "params.yaml").read_text())
        return {f"{section}.model": values[section]["model"] for section in ("llm", "embed")}

    def disable_fork_server(self):
        """Run later commands with the unmodified `dvc`, as processes that receive signals and do imports."""
        self.env = StudyRunner(self.root, self.site).env

    def replace_text(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def read_json(self, name):
        return json.loads((self.root / name).read_text())


def parse_executed_stages(output):
    return set(re.findall(r"Running stage '([^']+)'", output))
