"""The list of tests to run under Wine names only tests that exist."""

from tests.processes import ROOT


def exists(entry):
    path, _, test = entry.partition("::")
    file = ROOT / path
    return file.exists() and (not test or f"def {test}(" in file.read_text(encoding="utf-8"))


def test_the_windows_list_is_up_to_date():
    lines = (ROOT / "tests" / "on_windows.txt").read_text(encoding="utf-8").splitlines()
    entries = [line for line in lines if line and not line.startswith("#")]

    assert entries
    assert [entry for entry in entries if not exists(entry)] == []
