"""Rewrite the code dependencies in both dvc.yaml files from each stage's imports.

Run it after adding a file or an import. A test fails while a dvc.yaml is out of date.
"""

import ast
import functools
import os
import re
import runpy
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCE_DIRECTORY = ROOT / "src"
PIPELINES = (ROOT, ROOT / "pipelines" / "records")
REGISTRY = {
    name: import_paths
    for module in ("sources", "encoders", "backends")
    for name, import_paths in runpy.run_path(f"{SOURCE_DIRECTORY}/intellicare/registry/{module}.py").items()
    if name.isupper()
}


@functools.cache
def parse_module(file: Path) -> ast.Module:
    return ast.parse(file.read_bytes())


@functools.cache
def find_imported_files(file: Path) -> set[Path]:
    """Return the project files that `file` imports at any nesting level, or resolves from a registry."""
    module_names = []
    for node in ast.walk(parse_module(file)):
        match node:
            case ast.Import():
                module_names += [alias.name for alias in node.names]
            case ast.ImportFrom(module=str(module)):
                module_names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
            case ast.Call(func=ast.Name(id="import_registered"), args=[ast.Name(id=registry_name), *_]) if (
                registry_name in REGISTRY
            ):
                module_names += [target.partition(":")[0] for target in REGISTRY[registry_name].values()]
    search_directories = (SOURCE_DIRECTORY, *(pipeline / "stages" for pipeline in PIPELINES))
    paths = [directory / name.replace(".", "/") for name in module_names for directory in search_directories]
    files = {path.with_suffix(".py") for path in paths} | {path / "__init__.py" for path in paths}
    return {file for file in files if file.is_file() and len(parse_module(file).body) > 1}


def list_data_files(module: Path) -> set[Path]:
    """Return the data files and directories beside `module`, if it uses `__file__` or `__package__`.

    defaults.yaml is omitted: a stage's `params` track its values, and every new key changes that file.
    """
    names = {node.id for node in ast.walk(parse_module(module)) if isinstance(node, ast.Name)}
    if SOURCE_DIRECTORY not in module.parents or not names & {"__file__", "__package__"}:
        return set()
    return {
        path
        for path in module.parent.iterdir()
        if path.suffix != ".py"
        and not path.name.startswith((".", "__pycache__", "defaults.yaml"))
        and not any(path.glob("*.py"))
    }


def list_code_dependencies(script: Path, pipeline_directory: Path) -> list[str]:
    """Return the transitive dependencies of `script`, relative to `pipeline_directory`.

    A package whose modules are all dependencies is listed as one directory, if it is inside
    `pipeline_directory`. Outside it .dvcignore does not apply, so `__pycache__` would change the hash.
    """
    files, pending_files = {script}, [script]
    while pending_files:
        new_files = find_imported_files(pending_files.pop()) - files
        files |= new_files
        pending_files += new_files
    packages = sorted({file.parent for file in files if SOURCE_DIRECTORY in file.parent.parents})
    files |= {path for file in files for path in list_data_files(file)}
    for package in packages:
        modules = {file for file in package.rglob("*.py") if file.name != "__init__.py"}
        if modules <= files and package.is_relative_to(pipeline_directory):
            files = {file for file in files if package not in file.parents} | {package}
    return sorted(Path(os.path.relpath(file, pipeline_directory)).as_posix() for file in files)


def render_dvc_yaml(pipeline_directory: Path) -> str:
    """Return the text of dvc.yaml in `pipeline_directory` with up-to-date code dependencies."""

    def rewrite_stage(stage: re.Match[str]) -> str:
        return stage["head"] + "".join(
            f"      - {dependency}\n"
            for dependency in list_code_dependencies(pipeline_directory / stage["script"], pipeline_directory)
        )

    stage_pattern = r"(?P<head>    cmd: python (?P<script>\S+).*\n(?:    .*\n)*?    deps:\n"
    stage_pattern += r"(?:      - (?:artifacts|metrics).*\n)*)"
    return re.sub(
        stage_pattern + r"(?:      - (?:src|stages|\.\.)/.*\n)*",
        rewrite_stage,
        (pipeline_directory / "dvc.yaml").read_text(),
    )


if __name__ == "__main__":
    for pipeline_directory in PIPELINES:
        (pipeline_directory / "dvc.yaml").write_text(render_dvc_yaml(pipeline_directory))
