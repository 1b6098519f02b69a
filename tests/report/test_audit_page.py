"""An audit's page shows the hidden risk, for long histories, short ones and several symbols."""

from html import unescape

import numpy as np
import pytest

import tradesieve
from bot.report.hidden_risk import equity_chart, risk_tiles, worst_moments_chart
from tests.files.reports import report_rows, save
from tests.report.pages import charts, markets, markup
from tests.research.markets import advisor, saved, shared, synthetic
from tests.research.programs import BUY, QUIET, bar_file, history, position, risk_of

DIP = [(100, 100, 80, 90), (90, 102, 90, 102)]
WINNER = position(BUY, (0, 100), (1.99, 102))


def audited(folder, trades, bars):
    result = tradesieve.audit(trades, bars, out=folder / "page.html")
    page = (folder / "page.html").read_text(encoding="utf-8")
    return result.summary, page, unescape(markup(page))


def test_the_chart_sets_equity_beside_the_balance_and_shades_what_has_no_bars():
    risk = risk_of(history(position(BUY, (-500, 100), (-400, 200)), WINNER), bar_file(*DIP))
    chart = equity_chart(risk)
    equity, balance = chart.lines
    assert (min(equity.y), [*balance.y]) == (1800, [1000, 1000, 2000, 2000, 2020])
    assert min(chart.falls[0].y) == pytest.approx(-10)
    assert [round((shade.last - shade.first) / 3600) for shade in chart.shades] == [480]


def test_with_no_starting_balance_the_chart_is_of_profit():
    risk = risk_of(history(WINNER, money=[]), bar_file(*DIP))
    chart = equity_chart(risk)
    assert (min(chart.lines[0].y), chart.falls_label) == (-200, "drawdown")
    assert risk_tiles(risk.figures, [risk])["Equity drawdown"] == "200.00"


def test_with_no_bars_the_chart_has_only_the_balance():
    risk = risk_of(history(position(BUY, (-500, 100), (-400, 200))))
    assert [line.label for line in equity_chart(risk).lines] == ["balance"]
    assert worst_moments_chart([risk]) is None
    assert "unknown" in risk_tiles(risk.figures, [risk]).values()


def test_a_long_line_is_thinned_but_keeps_its_lowest_point():
    bars = bar_file(*[QUIET] * 9001, (100, 100, 50, 100), *[QUIET] * 9000)
    equity, _ = equity_chart(risk_of(history(position(BUY, (0, 100), (18e3, 101))), bars)).lines
    assert (min(equity.y), len(equity.y) < 21_000) == (500, True)


def test_a_grids_page_leads_with_its_risk_and_has_no_tables_that_flatter_it(tmp_path):
    trades = shared("deals/tester_report_XAUUSD_M5_2021-2023.xlsx")
    summary, page, words = audited(tmp_path, trades, shared("bars/XAUUSD_H1_2021-2026.csv"))
    equity, worst, _ = charts(page)
    order = ["Do not follow", "It adds to losers", "no stop", "70.2%", "If you had followed it"]

    assert sorted(order, key=words.index) == order
    assert -equity["falls"][0]["y"].min() == pytest.approx(35.7, abs=1.5)
    assert equity["lines"][1]["y"][-1] == pytest.approx(10_000 + 36_877.30)
    covered = summary["markets"][0]["history"]["worst_moments"]["trades"]
    assert sum(len(line["y"]) for line in worst["lines"]) == covered
    assert "Cost stress" not in words


@pytest.mark.parametrize("deals", [3, 30])
def test_a_short_history_has_its_risk_and_no_test_of_the_filter(tmp_path, deals):
    every = advisor(8000).books.deals
    report = save(tmp_path / "deals.html", report_rows([every[0], *every[41 : 41 + deals]]))
    _, page, words = audited(tmp_path, report, saved(tmp_path, synthetic(8000)))
    assert charts(page)[0]["title"] == "Balance and equity"
    assert "Too few trades" in words or "cover no closed trade" in words
    assert "p-value" not in words


def test_several_symbols_are_shown_together_and_alone_and_their_names_stay_text(tmp_path):
    name, rows = "GBPUSD<i>", report_rows(advisor(8000).books.deals)
    twins = [[t, f"9{n}", name, *rest] for t, n, symbol, *rest in rows[7:-5] if symbol]
    report = save(tmp_path / "a&b.csv", [row[:-2] for row in (*rows[5:-5], *twins)])
    files = [saved(tmp_path, synthetic(8000), f"{each}_H1.csv") for each in ("EURUSD", "GBPUSD")]
    summary, page, words = audited(
        tmp_path, report, dict(zip(("EURUSD", name), files, strict=True))
    )

    together, *alone = (chart for chart in charts(page) if chart["falls_label"] == "drawdown, %")
    for chart, result in zip(
        [together, *alone], [summary["basket"], *summary["markets"]], strict=True
    ):
        stated = result["history"]["equity_drawdown_percent"]
        assert -chart["falls"][0]["y"].min() == pytest.approx(stated, abs=0.01)
    assert np.isfinite(markets(page)[1]["signals"]["worst_r"]).all()
    assert "Each market alone" in words
    assert "GBPUSD<i>".casefold() not in page.casefold()
    assert "a&amp;b" in page
