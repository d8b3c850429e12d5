"""The package works outside the checkout, with only the dependencies that it declares.

Nothing is downloaded: the dependencies are linked from the environment that runs the tests.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parent.parent
PIP = sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check"
OFFLINE = "--no-index", "--no-build-isolation"


def call(*command, folder):
    environment = {
        name: x for name, x in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))
    }
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def installed_files(requirements, extras=()):
    """The top-level files and folders of these requirements, and of all that they require."""
    for requirement in map(Requirement, requirements or ()):
        marker = requirement.marker
        if marker is None or any(marker.evaluate({"extra": x}) for x in ("", *extras)):
            package = metadata.distribution(requirement.name)
            yield from {package.locate_file(file.parts[0]) for file in package.files}
            yield from installed_files(package.requires, requirement.extras)


def built_wheel(folder):
    call(*PIP, "wheel", *OFFLINE, "--no-deps", ROOT, folder=folder)
    return next(folder.glob("jaxbr-*.whl"))


def git_url(folder):
    """A repository of the working tree, so that changes not yet committed are tested too."""
    copy = folder / "repository"
    shutil.copytree(ROOT / "jaxbr", copy / "jaxbr")
    for file in filter(Path.is_file, set(ROOT.iterdir()) - {ROOT / ".git"}):
        shutil.copy(file, copy)
    settings = "user.name=test", "user.email=test@example.com", "commit.gpgsign=false"
    for command in ["init"], ["add", "."], ["commit", "--message", "Copy"]:
        call("git", *(word for x in settings for word in ("-c", x)), *command, folder=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_the_installed_command_runs_soccer_and_the_types_ship(source, tmp_path):
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    needs = project["project"]["dependencies"] + project["build-system"]["requires"]
    for path in set(installed_files(needs)):
        if path.name not in ("..", "__pycache__"):
            (packages / path.name).symlink_to(path)

    python = home / "bin" / "python"
    call(*PIP, "--python", python, "install", *OFFLINE, source(tmp_path), folder=tmp_path)
    found = call(python, "-c", "import jaxbr; print(jaxbr.__file__)", folder=tmp_path)
    assert Path(found.strip()).parent == packages / "jaxbr"
    assert (packages / "jaxbr" / "py.typed").is_file()
    report = call(home / "bin" / "jaxbr", "run", "soccer", folder=tmp_path)
    assert "0.02184844404" in report  # the value at the kick-off
