"""What open positions were worth along a path of prices. A sell is closed at the ask."""

import numpy as np

from bot.market.bars import Floats
from bot.research.audit.risk.holdings import Holdings, total_held
from bot.research.audit.risk.price_path import PricePath


def floating_profit(holdings: Holdings, path: PricePath) -> Floats:
    """Return the profit of all that was open at each quote. Swap builds up evenly until booked."""

    def held(amounts: Floats) -> Floats:
        return total_held(holdings, amounts, path.time)

    worth, since = holdings.side * holdings.worth, holdings.start.min()
    profit = held(worth * (worth > 0)) * path.bid + held(worth * (worth < 0)) * path.ask
    profit -= held(worth * holdings.price)
    rate = holdings.swap / np.maximum(holdings.end - holdings.start, 1)
    profit += held(rate) * (path.time - since) - held(rate * (holdings.start - since))
    return np.where(held(np.ones(len(holdings))) > 0, profit, 0.0)


def worst_moments(holdings: Holdings, path: PricePath, results: Floats) -> Floats:
    """Return the most that each trade was behind, in money: at most 0, and at most its result."""
    first = path.time.searchsorted(holdings.start)
    end = path.time.searchsorted(holdings.end, "right")
    spans = np.column_stack([first, end]).ravel()
    lowest = np.minimum.reduceat(np.append(path.bid, np.inf), spans)[::2]
    highest = np.maximum.reduceat(np.append(path.ask, 0.0), spans)[::2]
    price = np.where(first < end, np.where(holdings.side > 0, lowest, highest), holdings.price)
    behind = holdings.booked + holdings.side * holdings.worth * (price - holdings.price)
    worst: Floats = np.minimum(results, 0.0)
    np.minimum.at(worst, holdings.trade, behind)
    return worst
