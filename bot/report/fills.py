"""Real fills against their shadow trades: what the bars did not know of the costs."""

from dataclasses import dataclass

import numpy as np

from bot.evaluation.statistics import Mean, mean_of
from bot.market.bars import Floats, Times
from bot.report.charts import BLUE, Chart, Line, line_chart
from bot.report.signals import SignalResults
from bot.report.timeline import dates

_BRACKET_EXITS = ("stop", "target")


@dataclass(frozen=True)
class FillGaps:
    """Each measure has a value for every trade that gives one. Above zero is worse for the bot."""

    past_quote: Floats  # points from the quote the order was priced on to its fill
    past_shadow: Floats  # points from the shadow trade's entry to the fill
    shortfalls: Floats  # the shadow's R less the real R
    exit_times: Times  # of those
    other_exits: Floats  # shortfalls of trades that neither stop nor target closed
    flipped: int  # trades of which one of the pair won and the other lost

    @property
    def rows(self) -> list[tuple[str, int, Mean, float]]:
        """Give each measure's name, count, mean and worst value."""
        measures = {
            "Entry against the quote, points": self.past_quote,
            "Entry against the shadow's, points": self.past_shadow,
            "Result against the shadow's, R": self.shortfalls,
            "The same, if closed another way, R": self.other_exits,
        }
        return [
            (name, len(values), mean, values.max())
            for name, values in measures.items()
            if (mean := mean_of(values))
        ]

    def chart(self) -> Chart:
        reach = max(0.05, 1.1 * abs(self.shortfalls).max())  # or rounding would fill the chart
        return line_chart(
            "Each trade's shortfall against its shadow",
            [Line("", dates(self.exit_times), self.shortfalls, BLUE, "points")],
            y_label="R; above 0 is worse",
            levels=[0],
            y_range=(-reach, reach),
            size=(5.6, 2.4),
        )


def compare_fills(results: SignalResults) -> FillGaps:
    rows, real, shadow, _ = results
    points = np.array([row.signal.side * 10**row.signal.plan.digits for row in rows])
    quoted = np.array([row.order and row.order.price for row in rows], float)
    past_quote, past_shadow = (
        (real.entry_price - at) * points for at in (quoted, shadow.entry_price)
    )
    both_closed, gap = real.is_closed & shadow.is_closed, shadow.r - real.r
    by_bracket = both_closed & np.array([row.ending in _BRACKET_EXITS for row in rows], bool)
    return FillGaps(
        past_quote[~np.isnan(past_quote)],
        past_shadow[~np.isnan(past_shadow)],
        shortfalls=gap[by_bracket],
        exit_times=real.exit_time[by_bracket],
        other_exits=gap[both_closed & ~by_bracket],
        flipped=int(((shadow.r > 0) != (real.r > 0))[by_bracket].sum()),
    )
