"""The HTML report that `out` asks for. Its libraries are slow to load, so they wait until then."""

from pathlib import Path
from typing import Any

from bot.api.arguments import FileName


def check_page(out: FileName) -> None:
    from bot.report.page import check_destination

    check_destination(Path(out))


def write_study_page(out: FileName, *parts: Any) -> None:
    from bot.report.page import write_page
    from bot.report.walkforward import study_page

    write_page(Path(out), study_page(*parts))
