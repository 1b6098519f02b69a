"""Real fills against their shadow trades: what the bars did not know of the costs."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.report.charts import BLUE, Chart, Line, line_chart
from bot.report.signals import Case
from bot.report.timeline import dates
from bot.report.verdict import Mean, mean_of

_BRACKET_EXITS = ("stop", "target")


@dataclass(frozen=True)
class Fills:
    """Each measure has a value for every trade that gives one. Above zero is worse for the bot."""

    past_quote: list[float]  # points from the quote the order was priced on to its fill
    past_shadow: list[float]  # points from the shadow trade's entry to the fill
    shortfalls: list[tuple[int, float]]  # exit time, and the shadow's R less the real R
    other_exits: list[float]  # the same, of trades that neither stop nor target closed
    flipped: int  # trades of which one of the pair won and the other lost

    @property
    def rows(self) -> list[tuple[str, int, Mean, float]]:
        """Give each measure's name, count, mean and worst value."""
        measures = {
            "Entry against the quote, points": self.past_quote,
            "Entry against the shadow's, points": self.past_shadow,
            "Result against the shadow's, R": [r for _, r in self.shortfalls],
            "The same, if closed another way, R": self.other_exits,
        }
        return [
            (name, len(values), mean, max(values))
            for name, values in measures.items()
            if (mean := mean_of(values))
        ]


def compare_fills(cases: Sequence[Case]) -> Fills:
    past_quote, past_shadow, shortfalls, other_exits, flipped = [], [], [], [], 0
    for case in cases:
        order, shadow = case.order, case.shadow
        if order is None or order.filled_price is None:
            continue
        points = order.side * 10**case.signal.plan.digits
        past_quote.append((order.filled_price - order.price) * points)
        if shadow:
            past_shadow.append((order.filled_price - shadow.entry) * points)
        if shadow is None or shadow.r is None or order.r is None:
            continue
        if order.exit_reason in _BRACKET_EXITS:
            shortfalls.append((order.ending[0], shadow.r - order.r))
            flipped += (shadow.r > 0) != (order.r > 0)
        else:
            other_exits.append(shadow.r - order.r)
    return Fills(past_quote, past_shadow, shortfalls, other_exits, flipped)


def fills_chart(fills: Fills) -> Chart:
    times, gaps = zip(*fills.shortfalls, strict=True)
    reach = max(0.05, 1.1 * max(map(abs, gaps)))  # so that rounding does not fill the chart
    return line_chart(
        "Each trade's shortfall against its shadow",
        [Line("", dates(times), gaps, BLUE, "points")],
        y_label="R; above 0 is worse",
        levels=[0],
        y_range=(-reach, reach),
        size=(5.6, 2.4),
    )
