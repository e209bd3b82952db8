"""The `dvc` command, with a faster reader and writer for dvc.lock.

After each stage, DVC parses and rewrites the whole lock file with a pure-Python parser that preserves
comments. For a small study that takes longer than the stage. A lock file has no comments, so this script
uses the C parser with which DVC reads it. The test of the README's commands runs the unmodified `dvc`.
"""

import contextlib
import gc
import sys
from collections import OrderedDict
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter


class OrderedRepresenter(SafeRepresenter):
    def represent_dict(self, data):
        return self.represent_mapping("tag:yaml.org,2002:map", list(data.items()))  # a list is not sorted


for mapping_type in (dict, OrderedDict):
    OrderedRepresenter.add_representer(mapping_type, OrderedRepresenter.represent_dict)


@contextlib.contextmanager
def modify_lock_file(path):
    """Yield the content of the lock file at `path`, and write it back."""
    yaml = YAML(typ="safe")
    yaml.Representer, yaml.default_flow_style = OrderedRepresenter, False
    content = yaml.load(path) if path.exists() else {}
    yield content
    yaml.dump(content, path)


def run_dvc():
    gc.set_threshold(100_000)
    from dvc import dvcfile
    from dvc.cli import main

    modify_yaml = dvcfile.modify_yaml
    dvcfile.modify_yaml = lambda path, fs: (
        modify_lock_file(Path(path)) if path.endswith(".lock") else modify_yaml(path, fs)
    )
    return main()


if __name__ == "__main__":
    sys.exit(run_dvc())
