"""Counts in words."""


def counted(number: int, one: str, many: str = "") -> str:
    """Give a number with its noun.

    >>> counted(1, "trade"), counted(1200, "trade"), counted(2, "copy was", "copies were")
    ('1 trade', '1,200 trades', '2 copies were')
    """
    return f"{number:,} {one if number == 1 else many or one + 's'}"
