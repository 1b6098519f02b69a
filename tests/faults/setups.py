"""The broker's terms, the account and the bot's settings that a seed draws."""

from dataclasses import replace

from bot.market.symbols import Side
from bot.market.timeframes import DAY, HOUR, Timeframe
from bot.sim.generated import MONDAY_2010, Edge, generate, weekday_times
from tests.world import EURUSD, QUICK_CROSS, World, feed

SESSIONS = [(0, 0), (0, 0), (0, 300), (HOUR + 60, HOUR + 60), (HOUR, HOUR + 300)]
LIMITS = [
    {},
    {"daily_loss_percent": 1.5, "close_positions": True},
    {"daily_loss_percent": 1.2, "open_risk_percent": 5},
    {"drawdown_percent": 2},
]


def draw_world(rng, home):
    slippage = rng.choice([0, 3])
    names = ("EURUSD", "GBPUSD", "AUDUSD")[: rng.randint(1, 3)]
    world = World(
        home,
        *(_draw_feed(rng, name, slippage) for name in names),
        account={
            "netting": rng.random() < 0.25,
            "exchange_model": rng.random() < 0.15,
            "fifo": rng.random() < 0.15,
            "balance": 100_000,
        },
        now=MONDAY_2010 + 2 * DAY + 2 * HOUR,
        signal=QUICK_CROSS,
        model={"kind": rng.choice(["bayes", "sgd"]), "pretrain_bars": 0},
        label={"kind": rng.choice(["profit", "profit", "cost_adjusted", "r_multiple"])},
        gate={"threshold": rng.choice([0, 0, 0.3]), "min_labels": 1},
        risk={"max_positions": rng.randint(1, 3)},
        costs={"slippage_points": rng.choice([0, slippage])},
        limits=rng.choice(LIMITS),
        service={"checkpoint_seconds": rng.choice([60, DAY])},
    )
    world.faults.lax_order_check = rng.random() < 0.5
    if rng.random() < 0.2:  # the account has traded one of the symbols before
        world.books.close(world.trade_by_hand(Side.BUY, rng.choice([0.01, 1.0]), rng.choice(names)))
    return world


def _draw_feed(rng, name, slippage):
    bars = generate(weekday_times(Timeframe.H1, 400, 500), rng.getrandbits(32), Edge(0))
    if rng.random() < 0.25:  # a raw-spread account
        bars["spread"] = [rng.random() < 0.07 for _ in bars]
    quotes_from, trading_from = rng.choice(SESSIONS)
    entry_stops = rng.choice(["kept", "kept", "kept", "dropped", "refused"])
    return feed(
        bars,
        replace(EURUSD, name=name, swap_long=-6, swap_short=1),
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
