"""Real fills against their shadow trades: what the bars did not know of the costs."""

import numpy as np

from bot.evaluation.statistics import mean_of
from bot.report.charts import BLUE, Chart, Line, line_chart
from bot.report.signals import SignalResults
from bot.report.timeline import dates

_BRACKET_EXITS = ("stop", "target")


class FillGaps:
    """Each measure has a value for every trade that gives one. Above zero is worse for the bot."""

    def __init__(self, results: SignalResults) -> None:
        rows, real, shadow, _ = results
        points = np.array([row.signal.side * 10**row.signal.plan.digits for row in rows])
        quoted = np.array([row.order and row.order.price for row in rows], float)
        both_closed, gap = real.is_closed & shadow.is_closed, shadow.r - real.r
        by_bracket = both_closed & np.array([row.ending in _BRACKET_EXITS for row in rows], bool)
        self.shortfalls, self._times = gap[by_bracket], real.exit_time[by_bracket]
        self.flipped = int(((shadow.r > 0) != (real.r > 0))[by_bracket].sum())  # won against lost
        measures = {
            "Entry against the quote, points": (real.entry_price - quoted) * points,
            "Entry against the shadow's, points": (real.entry_price - shadow.entry_price) * points,
            "Result against the shadow's, R": self.shortfalls,
            "The same, if closed another way, R": gap[both_closed & ~by_bracket],
        }
        known = {name: values[~np.isnan(values)] for name, values in measures.items()}
        self.measures = {name: (each, mean_of(each)) for name, each in known.items() if each.size}

    def chart(self) -> Chart:
        reach = max(0.05, 1.1 * abs(self.shortfalls).max())  # or rounding would fill the chart
        return line_chart(
            "Each trade's shortfall against its shadow",
            [Line("", dates(self._times), self.shortfalls, BLUE, "points")],
            y_label="R; above 0 is worse",
            levels=[0],
            y_range=(-reach, reach),
            size=(5.6, 2.4),
        )
