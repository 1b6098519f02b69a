"""Lets the service trade its levels on simulated bars, which otherwise show only their opens."""

from bot.live.service import Service
from bot.sim.exchange import Exchange


def poll_at_levels(service: Service, exchange: Exchange) -> None:
    """Half-way through a bar, take the price to the nearest watched level that the bar reaches."""
    quotes = {}
    for runner in service.runners.values():
        if runner.levels:
            symbol = runner.market.symbol
            if quote := exchange.feeds[symbol].first_reached(runner.levels.trigger_prices()):
                quotes[symbol] = quote
    if quotes:
        exchange.wait(
            (min(feed.next_change for feed in exchange.feeds.values()) - exchange.now) // 2
        )
        service.step()
        for symbol, quote in quotes.items():
            exchange.glide(symbol, *quote)
        service.step()
