"""Synthetic deals from the simulated terminal, saved in the layouts of MT5's reports."""

import csv
from html import escape

import openpyxl

from bot.broker.adapter import Broker
from bot.config.settings import TerminalSettings
from bot.market.timeframes import iso
from bot.sim.terminal import SimulatedTerminal

TESTER = "Time Deal Symbol Type Direction Volume Price Order Commission Swap Profit Balance Comment"
ACCOUNT = TESTER.replace("Commission", "Commission Fee")
GERMAN = (
    "Zeit Trade Symbol Typ Richtung Volumen Preis Auftrag Kommission Gebühr Swap Gewinn "
    "Kontostand Kommentar"
)
_TYPES = {0: "buy", 1: "sell", 2: "balance", 9: "monthly commission", 12: "interest"}
_OPEN = "Time Position Symbol Type Volume Price S/L T/P Market Swap Profit Comment"


def terminal_deals(books):
    broker = Broker(SimulatedTerminal(books), TerminalSettings())
    broker.connect()
    return broker.deals_since(0)


def money(amount):
    return f"{amount:,.2f}".replace(",", " ")


def report_rows(deals, headings=TESTER):
    """Another table comes before the deals, and totals and an open position after them."""
    names, balance = headings.split(), 0.0
    stray = ["2010.01.04 00:00:00", "7", "EURUSD", "buy", "1", "1.1", "", "", "1.2", "0", "9", ""]
    rows = [["Report"], ["Positions"], _OPEN.split(), stray, ["Deals"], names]
    for deal in deals:
        balance += deal.profit + deal.commission + deal.swap
        fill = [("in", "out", "in/out", "out by")[deal.entry], f"{deal.volume:g}"]
        fill += [f"{deal.price:.5f}", str(deal.order)]
        costs = [deal.commission / 2] * 2 if len(names) == 14 else [deal.commission]
        rows.append(
            [
                iso(deal.time).replace("-", ".").replace("T", " "),
                str(deal.ticket),
                deal.symbol,
                _TYPES[deal.type],
                *(fill if deal.type < 2 else [""] * 4),
                *map(money, (*costs, deal.swap, deal.profit, balance)),
                "",
            ]
        )
    totals = [""] * (len(names) - 2) + [money(balance)]
    return [*rows, totals, ["Open Positions"], _OPEN.split(), stray, ["Balance:", "", "", "1"]]


def save(path, rows):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".html":
        cells = ([f"<td nowrap><b>{escape(cell)}</b></td>" for cell in row] for row in rows)
        hidden = '<td class="hidden">0.5</td>'
        body = "\n".join(f"<tr>{''.join(row[:8])}{hidden}{''.join(row[8:])}</tr>" for row in cells)
        path.write_text(f"<html><body><table>\n{body}\n</table></body></html>", encoding="utf-16")
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    return path
