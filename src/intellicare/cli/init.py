import shutil
import subprocess
import sys
from pathlib import Path

import click

from intellicare.errors import InputError
from intellicare.io.permissions import create_pipeline_directories, protect_study

PACKAGE_DIRECTORY = Path(__file__).resolve().parents[1]

README_TEMPLATE = """\
# {name}

An IntelliCare study. `dvc repro` runs it, `params.yaml` configures it, and `docs/` is the manual.

The stages run the code in `src/`, which this repository versions. After changing that code, run
`pip install -c requirements.lock -e .` so that the `intellicare` command uses it too. The manual's `make`
commands belong to IntelliCare's own repository.
"""


def _locate_template() -> tuple[Path, list[str]]:
    """Return the template directory (in the wheel, or else the checkout) and the paths to copy from it."""
    import tomllib

    template_root = (
        PACKAGE_DIRECTORY / "template"
        if (PACKAGE_DIRECTORY / "template").is_dir()
        else PACKAGE_DIRECTORY.parents[1]
    )
    project = tomllib.loads((template_root / "pyproject.toml").read_text())
    return template_root, list(project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"])


@click.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init(directory: Path) -> None:
    """Create a new study in DIR."""
    if directory.exists() and any(directory.iterdir()):
        raise InputError(f"{directory} is not empty; pass a new or empty directory")
    if not shutil.which("git"):
        raise InputError("a study is a git repository, and git is not installed")

    def run_command(*command: str) -> None:
        process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
        if process.returncode:
            raise InputError(f"could not initialize {directory}: {process.stderr.strip()}")

    ignore_patterns = shutil.ignore_patterns("__pycache__", "template")
    shutil.copytree(PACKAGE_DIRECTORY, directory / "src" / "intellicare", ignore=ignore_patterns)
    run_command("git", "init", "--quiet")
    run_command(sys.executable, "-m", "dvc", "init", "--quiet")
    template_root, template_paths = _locate_template()
    for name in template_paths:
        if (template_root / name).is_dir():
            shutil.copytree(template_root / name, directory / name, ignore=ignore_patterns)
        else:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(template_root / name, directory / name)
    shutil.copyfile(PACKAGE_DIRECTORY / "defaults.yaml", directory / "params.yaml")
    shutil.copyfile(
        PACKAGE_DIRECTORY / "records" / "defaults.yaml", directory / "pipelines" / "records" / "params.yaml"
    )
    (directory / "README.md").write_text(README_TEMPLATE.format(name=directory.resolve().name))
    for pipeline in (directory, directory / "pipelines" / "records"):
        create_pipeline_directories(pipeline)
    protect_study(directory)
    run_command("git", "add", "--all")
    # `dvc exp run` needs a first commit, even if no git identity is configured.
    has_git_identity = not subprocess.run(
        ["git", "var", "GIT_COMMITTER_IDENT"], cwd=directory, capture_output=True
    ).returncode
    identity_options = () if has_git_identity else ("-c", "user.name=IntelliCare", "-c", "user.email=")
    run_command("git", *identity_options, "commit", "--quiet", "--message", "Start a study")
    click.echo(
        f"Created a study in {directory}. Go there, set `data` in params.yaml and run `dvc repro`; "
        "or try `intellicare experiment demo`."
    )
