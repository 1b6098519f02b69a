"""What the research functions return."""

import json
from typing import Any


class Result:
    """`summary` is what the command prints with `--json`. Printing a result shows its text."""

    def __init__(self, summary: dict[str, Any], text: str) -> None:
        self.summary: dict[str, Any] = json.loads(json.dumps(summary, allow_nan=False))
        self._text = text

    def __repr__(self) -> str:
        return self._text
