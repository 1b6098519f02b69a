"""Real fills against their shadow trades: what the bars did not know of the costs."""

import numpy as np

from bot.evaluation.statistics import mean_of
from bot.fills.exit_rules import Ending
from bot.report.charts import BLUE, Chart, Line, dates
from bot.report.signals import SignalResults

_ROUNDING_R = 0.005  # deals are in whole cents, which can turn a break-even exit's sign
_PLANNED_EXITS = {each.reason for each in {*Ending} - {Ending.STOP_OUT, Ending.RULE_FAILED}}


class FillGaps:
    """Each measure has a value for every trade that gives one. Above zero is worse for the bot."""

    def __init__(self, results: SignalResults) -> None:
        rows, real, shadow = results.rows, results.real, results.shadow
        points = np.array([row.signal.side * 10**row.signal.plan.digits for row in rows])
        quoted = np.array([row.order and row.order.price for row in rows], float)
        both_closed, gap = real.is_closed & shadow.is_closed, shadow.r - real.r
        reasons = [row.order and row.order.exit_reason for row in rows]
        as_planned = both_closed & np.array([each in _PLANNED_EXITS for each in reasons], bool)
        self.shortfalls, self._times = gap[as_planned], real.exit_time[as_planned]
        is_flipped = ((shadow.r > 0) != (real.r > 0)) & (np.abs(gap) > _ROUNDING_R)
        self.flipped = int(is_flipped[as_planned].sum())  # won against lost
        measures = {
            "Entry against the quote, points": (real.entry_price - quoted) * points,
            "Entry against the shadow's, points": (real.entry_price - shadow.entry_price) * points,
            "Result against the shadow's, R": self.shortfalls,
            "The same, if closed another way, R": gap[both_closed & ~as_planned],
        }
        known = {name: values[~np.isnan(values)] for name, values in measures.items()}
        self.measures = {name: (each, mean_of(each)) for name, each in known.items() if each.size}

    def chart(self) -> Chart:
        reach = max(0.05, 1.1 * abs(self.shortfalls).max())  # or rounding would fill the chart
        return Chart(
            "Each trade's shortfall against its shadow",
            [Line("shortfall", dates(self._times), self.shortfalls, BLUE, "points")],
            y_label="R; above 0 is worse",
            levels=[0],
            y_range=(-reach, reach),
        )
