"""What can be checked without a Docker engine."""

import re
import tomllib

from tests.processes import ROOT

DOCKERFILE = (ROOT / "Dockerfile").read_text(encoding="utf-8")
LET_IN = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(encoding="utf-8"), re.M)


def test_every_copied_file_exists_and_is_let_into_the_build():
    copied = " ".join(re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.M)).split()

    assert copied
    for name in copied:
        assert (ROOT / name).exists()
        assert name.split("/")[0] in [".", *LET_IN]


def test_every_package_of_the_wheel_is_let_into_the_build():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))

    assert set(project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]) < set(LET_IN)


def test_ci_runs_every_script_that_the_images_are_made_with():
    pattern = r"deploy/[\w-]+\.sh"
    in_ci = re.findall(pattern, (ROOT / ".ci" / "run").read_text(encoding="utf-8"))

    assert set(re.findall(pattern, DOCKERFILE)) == set(in_ci) != set()
