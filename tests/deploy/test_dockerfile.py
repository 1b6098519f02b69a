"""What can be checked without a Docker engine."""

import re

from tests.processes import ROOT

DOCKERFILE = (ROOT / "Dockerfile").read_text(encoding="utf-8")


def test_every_copied_file_exists_and_is_let_into_the_build():
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(encoding="utf-8"), re.M)
    copied = " ".join(re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.M)).split()

    assert copied
    for name in copied:
        assert (ROOT / name).exists()
        assert name.split("/")[0] in [".", *let_in]


def test_ci_runs_every_script_that_the_images_are_made_with():
    pattern = r"deploy/[\w-]+\.sh"
    in_ci = re.findall(pattern, (ROOT / ".ci" / "run").read_text(encoding="utf-8"))

    assert set(re.findall(pattern, DOCKERFILE)) == set(in_ci) != set()
