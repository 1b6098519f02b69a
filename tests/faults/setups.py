"""The broker's terms, the account and the bot's settings that a seed draws."""

from dataclasses import replace
from pathlib import Path

from bot.market.symbols import Side
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.sim.generated import MONDAY_2010, Edge, generate, weekday_times
from tests.faults import user_strategy
from tests.faults.rulebook import FLAT_HOURS
from tests.world import EURUSD, QUICK_CROSS, World, feed

SESSIONS = [(0, 0), (0, 0), (0, 300), (HOUR + 60, HOUR + 60), (HOUR, HOUR + 300)]
LIMITS = [
    {},
    {"daily_loss_percent": 1.5, "close_positions": True},
    {"daily_loss_percent": 1.2, "open_risk_percent": 5},
    {"drawdown_percent": 2},
]


def draw_world(rng, home, is_plain, is_dry=False):
    """A plain seed trades a fixed bracket around the built-in cross."""
    slippage = rng.choice([0, 3])
    names = ("EURUSD", "GBPUSD", "AUDUSD")[: rng.randint(1, 3)]
    world = World(
        home,
        *(_draw_feed(rng, name, slippage, is_plain) for name in names),
        account={
            "netting": rng.random() < 0.25,
            "exchange_model": rng.random() < 0.15,
            "fifo": rng.random() < 0.15,
            "balance": 100_000,
        },
        now=MONDAY_2010 + 2 * DAY + 2 * HOUR,
        is_dry=is_dry,
        signal=QUICK_CROSS,
        model={"kind": rng.choice(["bayes", "sgd"]), "pretrain_bars": 0},
        label={"kind": rng.choice(["profit", "profit", "cost_adjusted", "r_multiple"])},
        gate={"threshold": rng.choice([0, 0, 0.3]), "min_labels": 1},
        risk={"max_positions": rng.randint(1, 3)},
        costs={"slippage_points": rng.choice([0, slippage])},
        limits=rng.choice(LIMITS),
        service={"checkpoint_seconds": rng.choice([60, DAY])},
    )
    if not is_plain:
        draw_rules(rng, world)
    world.faults.lax_order_check = rng.random() < 0.5
    if rng.random() < 0.2:  # the account has traded one of the symbols before
        world.books.close(world.trade_by_hand(Side.BUY, rng.choice([0.01, 1.0]), rng.choice(names)))
    return world


def draw_rules(rng, world):
    """Give the world's settings a signal and exits, and write any strategy file that they name."""
    exits = {
        "trail_atr": (0.4, rng.choice([0.7, 1.5, 3])),
        "break_even_atr": (0.3, rng.choice([0.3, 1])),
        "max_bars": (0.3, rng.choice([1, 3, 8])),
        "close_on_opposite": (0.25, True),
        "flat_hours": (0.25, [rng.choice(list(FLAT_HOURS))]),
    }
    risk = {key: value for key, (chance, value) in exits.items() if rng.random() < chance}
    if risk.keys() - {"break_even_atr"} and rng.random() < 0.5:
        risk |= {"target_atr": None, "stop_atr": rng.choice([1.5, 3])}
    risk["max_positions"], signal = rng.randint(1, 3), QUICK_CROSS
    if rng.random() < 0.55:
        write_strategy(rng, world)
        signal = {"kind": "python", "function": f"{strategy_file(world)}:entries", "warm_up": 9}
    world.settings |= {"risk": risk, "signal": signal, "label": {}}


def strategy_file(world):
    return world.home.path / "strategy.py"


def write_strategy(rng, world):
    shape = {
        "entry": rng.choice(["open", "breakout", "pullback", "either"]),
        "bars": rng.randint(2, 4),
        "columns": tuple(rng.sample(["stop", "target", "trail", "exit"], rng.randint(0, 4))),
    }
    text = Path(user_strategy.__file__).read_text(encoding="utf-8")
    strategy_file(world).write_text(f"{text}\n\nSHAPE = {shape}\n", encoding="utf-8")


def _draw_feed(rng, name, slippage, is_plain):
    bars = generate(weekday_times(Timeframe.H1, 400, 500), rng.getrandbits(32), Edge(0))
    if rng.random() < 0.25:  # a raw-spread account
        bars["spread"] = [rng.random() < 0.07 for _ in bars]
    quotes_from, trading_from = rng.choice(SESSIONS)
    entry_stops = rng.choice(["kept", "kept", "kept", "dropped", "refused"])
    stops_level = 0 if is_plain else rng.choice([0, 0, 15, 50])
    return feed(
        bars,
        replace(EURUSD, name=name, swap_long=-6, swap_short=1, stops_level=stops_level),
        commission_per_lot=rng.choice([0, 7, 7, 13]),
        slippage_points=slippage,
        swap_mode=rng.randrange(9),
        execution=rng.choice([1, 2, 2, 3]),
        filling_mask=rng.choice([1, 2, 3]),
        drops_entry_stops=entry_stops == "dropped",
        refuses_entry_stops=entry_stops == "refused",
        order_gtc_mode=rng.choice([0, 0, 0, 1, 2]),
        freeze_level=rng.choice([0, 0, 20]),
        rollover_points=rng.choice([0, 10, 50]),
        daily_quotes_from=quotes_from,
        daily_trading_from=trading_from,
    )
