"""Small histories written by hand, and what is read from them."""

from datetime import UTC, datetime

from bot.files.deals.reading import read_history
from bot.files.deals.trades import group_deals


def read(folder, text, name="history.csv", **options):
    (folder / name).write_text(text, encoding="utf-8")
    return read_history(folder / name, **options)


def trades_of(history):
    return group_deals(history.deals, lot_value=1.0).trades


def results(history):
    """Give each trade's lots, and its net profit or None while it is open."""
    return [(round(t.lots, 8), t.exit and round(t.net, 2)) for t in trades_of(history)]


def at(stamp):
    return datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp()


def page(text):
    """Make a web page of lines cut at "|". A cell may start with attributes, up to a ">"."""
    rows = (
        "".join(f"<td {cell}</td>" if ">" in cell else f"<td>{cell}</td>" for cell in cells)
        for cells in (line.split("|") for line in text.splitlines())
    )
    return "<html><table>\n" + "\n".join(f"<tr>{row}</tr>" for row in rows) + "\n</table></html>"
