"""The file of training examples. DVC reruns tuning when it changes, not when its sources do."""

import json
from pathlib import Path
from typing import NamedTuple

from intellicare.io.files import write_atomically


class TrainingExampleGroup(NamedTuple):
    """Prompts about one text, with their completions."""

    corpus: str
    prompts: list[str]
    completions: list[str]
    masked: bool = False  # its abstraction prompts are masked


def write_groups(groups: list[TrainingExampleGroup], path: Path) -> None:
    with write_atomically(path) as temporary_path, temporary_path.open("w") as stream:
        stream.writelines(json.dumps(group._asdict()) + "\n" for group in groups)


def read_groups(path: Path) -> list[TrainingExampleGroup]:
    with path.open() as stream:
        return [TrainingExampleGroup(**json.loads(line)) for line in stream]
