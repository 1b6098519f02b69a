"""Compare the chance of passing a challenge with brute force, on synthetic markets.

python benchmarks/challenge.py

Brute force makes each attempt on new prices and a new account. The estimates come from other
prices, ten years at a time. An account has two markets that move together.
"""

from collections import Counter
from statistics import mean, stdev

import numpy as np

from bot.config.market import Market
from bot.config.settings import ChallengeSettings
from bot.decision.planning import Terms
from bot.market.timeframes import DAY, Timeframe
from bot.research.backtest.account import BacktestAccount, trade_signals
from bot.research.backtest.challenge import challenge_summary
from bot.research.backtest.timeline import BALANCE, AccountRules, Timeline
from bot.research.market_data import MarketData, PastSignals
from bot.sim.generated import Edge, generate, generated_spec, weekday_times

RULES = ChallengeSettings(days=30)
TEN_YEARS, ONE_ATTEMPT = 62_640, 900  # bars
ATTEMPTS, HISTORIES = 1000, 6
ENDS = ("pass", "daily_loss", "total_loss", "out_of_time")
CASES = {
    "No edge, no costs": {"edge": 0, "spread": 0},
    "No edge, with a spread": {"edge": 0, "spread": 10},
    "A planted edge": {"edge": 1, "spread": 0},
}


def markets(count, seed, edge, spread):
    """Return two crosses on the same prices, and their signals on more volume than usual."""
    bars, pasts = generate(weekday_times(Timeframe.H1, 0, count), seed, Edge(edge)), []
    for symbol, fast, slow in (("A", 3, 7), ("B", 2, 9)):
        rules = {"signal": {"fast": fast, "slow": slow}, "costs": {"spread_points": spread}}
        market, spec = Market(symbol=symbol, timeframe="H1", **rules), generated_spec(symbol)
        pasts.append(PastSignals(MarketData(market, Terms(spec, spec.contract_size, 0.0), bars)))
    column = market.feature_names.index("volume_ratio")
    wanted = [(past.signals.features[:, column] > 1).tolist() for past in pasts]
    return Timeline(pasts, AccountRules()), wanted, int(bars["time"][market.strategy.warm_up])


def attempt(timeline, wanted, start, risk_scale):
    """Hold one account against the rules, bar by bar."""
    curve = trade_signals(BacktestAccount(timeline, None, risk_scale), wanted).curve
    assert curve.time[-1] > start + RULES.days * DAY
    curve, today, last = curve[curve.time >= start], None, BALANCE
    columns = (curve.time, curve.worst, curve.close, curve.balance)
    for time, worst, close, balance in zip(*(each.tolist() for each in columns), strict=True):
        if time >= start + RULES.days * DAY:
            break
        if time // DAY != today:
            today, daily_floor = time // DAY, last - BALANCE * RULES.daily_loss_percent / 100
        total_floor = BALANCE * (1 - RULES.total_loss_percent / 100)
        if worst <= max(daily_floor, total_floor):
            return "daily_loss" if daily_floor > total_floor else "total_loss"
        if min(balance, close) >= BALANCE * (1 + RULES.target_percent / 100):
            return "pass"
        last = max(balance, close)
    return "out_of_time"


def compare(case, attempts, histories, scales=(2, 4)):
    """Give, by size of risk and by ending, brute force's rate and each history's estimate."""
    ends = Counter()
    for seed in range(attempts):
        world = markets(ONE_ATTEMPT, 1000 + seed, **case)
        ends.update((scale, attempt(*world, scale)) for scale in scales)
    sizes = []
    for seed in range(histories):
        timeline, wanted, start = markets(TEN_YEARS, seed, **case)
        sizes += challenge_summary(timeline, RULES, wanted, start)["sizes"]
    return {
        (scale / 2, end): (
            ends[scale, end] / attempts,
            [size[f"{end}_rate"] for size in sizes if size["risk_percent"] == scale / 2],
        )
        for scale in scales
        for end in ENDS
    }


if __name__ == "__main__":
    for name, case in CASES.items():
        print(name)
        for (percent, end), (true, found) in compare(case, ATTEMPTS, HISTORIES).items():
            error = np.sqrt(true * (1 - true) / ATTEMPTS)
            print(
                f"  {percent:g}% risk, {end}: {true:.1%} (standard error {error:.1%}) by brute "
                f"force; estimates average {mean(found):.1%}, and vary by {stdev(found):.1%}"
            )
