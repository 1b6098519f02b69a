"""One real round trip of the minimum lot on a demo account, to see what the broker reports."""

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

from bot.broker.adapter import Broker
from bot.broker.replies import INVALID_STOPS, OrderStatus
from bot.errors import TerminalError
from bot.execution.entry_stops import may_be_too_close, without_levels
from bot.execution.matching import CLOCK_SLACK, lots_held
from bot.execution.pricing import PricedOrder
from bot.fills.bracket import Bracket, place_brackets
from bot.live.doctor.findings import REPORT, STOPS_SET_AFTER_ENTRY, Finding, expect
from bot.market.account import Account, Deal, DealKind, Position

TRIAL_MAGIC = 726_012_000  # not the bot's, so that a running bot takes it for someone else's
_WAIT_SECONDS = 15

Found = TypeVar("Found")


def trial_trade(
    broker: Broker, account: Account, order: PricedOrder, sleep: Callable[[float], None]
) -> Iterator[Finding]:
    def on_the_same_demo() -> bool:
        now = broker.account()
        return now.kind == "demo" and now.key == account.key

    spec, plan, before = order.terms.spec, order.plan, broker.positions()
    if not on_the_same_demo():
        yield Finding("FAIL", "a test trade is for demo accounts only.", "Log in to one.")
        return
    if account.netting and any(position.symbol == spec.name for position in before):
        yield Finding("FAIL", "a test trade would net with a position.", "Wait until it is closed.")
        return
    quote, lots = broker.quote(spec.name), spec.volume_min
    bracket = place_brackets(plan, quote.as_row().opening(plan.side)).row()
    reply = broker.send(broker.entry(spec.name, bracket, lots, TRIAL_MAGIC))
    if (
        reply.retcode == INVALID_STOPS
        and not may_be_too_close(broker, spec.name, bracket, lots, quote)
        and on_the_same_demo()
    ):
        reply = broker.send(broker.entry(spec.name, without_levels(bracket), lots, TRIAL_MAGIC))
    answer = f"{reply.reason} ({reply.retcode})"
    if reply.outcome not in (OrderStatus.FILLED, OrderStatus.UNKNOWN):
        yield Finding("FAIL", f"the test order was refused: {answer}.", "Mend that, and try again.")
        return
    old = {position.id for position in before}
    by_hand = f"Look in the terminal's Trade tab, and close any {spec.name} test position by hand."
    try:
        position = _awaited(
            sleep,
            lambda: next(
                (p for p in broker.positions() if p.magic == TRIAL_MAGIC and p.id not in old), None
            ),
        )
        if position is None or not on_the_same_demo():
            yield Finding("FAIL", f"no position showed for the test order: {answer}.", by_hand)
            return
        closing = broker.close(position, TRIAL_MAGIC)
        deals = _awaited(sleep, lambda: _if_closed(broker.deals_of(position.id)))
        by_date = broker.deals_since(position.time - CLOCK_SLACK)
    except TerminalError as error:
        yield Finding("FAIL", str(error), by_hand)
        return
    yield Finding("ok", f"the test order of {position.lots:g} lots opened: {answer}.")
    if not deals:
        yield Finding(
            "FAIL", f"no deals show it closed: {closing.reason} ({closing.retcode}).", by_hand
        )
        return
    if not set(deals) <= set(by_date):
        yield Finding("FAIL", "its deals are not found by date, as the loss limits need.", REPORT)
    yield from _assumptions(position, deals, order.terms.lot_value, reply.ticket, bracket)


def _awaited(sleep: Callable[[float], None], look: Callable[[], Found]) -> Found | None:
    for _ in range(_WAIT_SECONDS):
        if found := look():
            return found
        sleep(1)
    return None


def _if_closed(deals: list[Deal]) -> list[Deal]:
    return [] if lots_held(deals) else deals


def _assumptions(
    position: Position, deals: list[Deal], lot_value: float, ticket: int, bracket: Bracket
) -> Iterator[Finding]:
    entry, net, fees = deals[0], sum(d.net for d in deals), sum(d.commission for d in deals)
    yield Finding(
        "ok",
        f"it closed, and its {len(deals)} deals add up to {net:+.2f}, "
        f"with commission of {fees / position.lots:.2f} a lot.",
    )
    if not all(map(math.isclose, (position.stop, position.target), (bracket.stop, bracket.target))):
        yield STOPS_SET_AFTER_ENTRY
    yield expect(
        (entry.kind, entry.magic, entry.order) == (DealKind.ENTRY, TRIAL_MAGIC, position.id)
        and ticket in (0, position.id),
        "order, position and deals are linked as the bot expects.",
        f"the reply named order {ticket}, the position is {position.id}, and its first deal is "
        f"{entry.kind.name} of order {entry.order} with magic {entry.magic}.",
        REPORT,
    )
    gain = position.side * (deals[-1].price - entry.price) * position.lots * lot_value
    yield expect(
        math.isclose(net + fees, gain, rel_tol=0.02, abs_tol=0.02),
        "its profit agrees with the terminal's own calculation.",
        f"its profit was {net + fees:+.2f}, where the terminal's calculation gives {gain:+.2f}.",
        f"Lots may be sized wrongly here. {REPORT}",
    )
