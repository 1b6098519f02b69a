import re

import numpy as np
import pytest

from bot.errors import InputError
from bot.fills.outcomes import Outcomes
from bot.report.charts import Chart, Line, equity_in_r, running_total
from bot.report.packing import pack, rounded
from bot.report.page import render, write_page
from tests.report.pages import markup, unpack

MARKUP = "</script><script>alert(1)</script> $$x^$$ &amp;"


def test_a_users_text_stays_text_in_a_page_that_asks_for_nothing_else():
    values = {"article": MARKUP, "caveat": MARKUP, "agreement": [MARKUP]}
    page = render("evidence.html", findings={}, charts={}, **values)
    assert page.count("&lt;script&gt;") == 3
    assert page.count("</script") == 2
    assert re.findall(r'<script|url\(|(?:src|href)="(?!data:|#)', markup(page)) == []
    assert "default-src 'none'" in page


def test_packed_data_holds_no_markup_and_gives_the_text_back():
    packed = Chart(MARKUP, [Line(MARKUP, [0, 1], [0, 1])]).data
    assert re.fullmatch("[A-Za-z0-9+/=]+", packed)
    assert unpack(packed)["lines"][0]["label"] == MARKUP


@pytest.mark.parametrize("size", [1e-7, 1.0, 1e12])
def test_a_column_keeps_its_gaps_and_seven_figures_at_any_size(size):
    column = np.array([1.234567, np.nan, -3.0, np.inf, 0.0]) * size
    expected = np.where(np.isfinite(column), column, np.nan)
    assert unpack(pack(column)) == pytest.approx(expected, rel=1e-9, abs=0, nan_ok=True)


def test_ten_years_of_hourly_prices_come_back_exactly_from_three_bytes_each():
    prices = (1.2 + np.random.RandomState(0).normal(0, 0.001, 62_400).cumsum()).round(5)
    packed = pack(rounded(prices, 5))
    assert (unpack(packed) == prices).all()
    assert len(packed) < 3 * len(prices)


def test_equity_adds_trades_up_as_they_close_and_drawdown_hangs_from_its_peak():
    ends, r = [40, 20, 30, 50], [-0.5, 2.0, -1.0, np.nan]
    trades = Outcomes.of(entry_time=[1, 2, 3, 4], exit_time=ends, held_until=ends, r=r)
    drawn = unpack(equity_in_r("", [running_total("all", trades, 0, 60, "#000")]).data)
    assert drawn["lines"][0]["x"].tolist() == [0, 20, 30, 40, 60]
    assert drawn["lines"][0]["y"].tolist() == [0, 2, 1, 0.5, 0.5]
    assert drawn["falls"][0]["y"].tolist() == [0, 0, -1, -1.5, -1.5]


def test_a_page_replaces_the_last_and_leaves_nothing_beside_it(tmp_path):
    for text in (render("base.html"), "new ±"):
        write_page(tmp_path / "report.html", text)
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["new ±"]


def test_a_page_of_an_earlier_release_is_replaced_but_no_other(tmp_path):
    (path := tmp_path / "report.html").write_text(
        "<!doctype html><title>EURUSD H1 · tradesieve</title><svg></svg>", encoding="utf-8"
    )
    write_page(path, "<title>Statement</title>")
    with pytest.raises(InputError, match="not tradesieve's page"):
        write_page(path, render("base.html"))
