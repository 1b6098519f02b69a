"""Tables kept as one array for each column, so that the same code serves one row or a million."""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Bools: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Sides: TypeAlias = NDArray[np.int8]  # 1 for a buy, -1 for a sell


def default(value: float | str | bool) -> Any:
    """Declare what `Columns.of` fills a column with when it is not given."""
    return value


@dataclass(frozen=True, eq=False)
class Columns:
    """Each field of a subclass is an array, and all have the same length."""

    @classmethod
    def of(cls, **columns: ArrayLike) -> Self:
        """Build a table from lists, arrays and single values, which are repeated on every row."""
        given = {f.name: f.default for f in fields(cls) if f.default is not MISSING} | columns
        arrays = {name: np.asarray(value) for name, value in given.items()}
        rows = next((len(array) for array in arrays.values() if array.ndim), 1)
        return cls(**{name: a if a.ndim else np.full(rows, a) for name, a in arrays.items()})

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """Put the rows of one or more tables end to end."""
        return cls(*map(np.concatenate, zip(*(vars(t).values() for t in tables), strict=True)))

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: slice | Indices | Bools | list[int]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))
