import re
from xml.etree import ElementTree

import numpy as np

from bot.report.charts import WIDE, Line, line_chart, reliability_chart
from bot.report.page import render, write_page

MARKUP = "<script>alert(1)</script> $x^$ &amp;"


def texts(chart):
    return list(ElementTree.fromstring(str(chart.svg)).itertext())


def test_a_users_text_stays_text_in_a_chart():
    chart = line_chart("", [Line(MARKUP, [0, 1], [0, 1])], x_label=MARKUP)
    assert texts(chart).count(MARKUP) == 2
    assert "<script" not in chart.svg


def test_a_users_text_stays_text_in_a_page_that_asks_for_nothing_else():
    values = {"article": MARKUP, "caveat": MARKUP, "agreement": [MARKUP]}
    page = render("evidence.html", findings={}, charts={}, **values)
    assert page.count("&lt;script&gt;") == 3
    assert re.findall(r'<script|url\(|(?:src|href)="(?!data:|#)', page) == []


def test_the_same_chart_gives_the_same_bytes():
    lines = [Line("a", [0, 1, 2], [1, np.nan, 3], style="marked")]
    assert line_chart("", lines) == line_chart("", lines)


def test_a_chart_of_nothing_is_still_drawn():
    assert "new model" in texts(reliability_chart("", {"new model": []}))
    assert "trade" in texts(line_chart("", [], x_label="trade"))


def test_ten_years_of_hourly_prices_make_a_small_chart():
    hours = np.arange("2012-01-01", "2022-01-01", dtype="datetime64[h]")
    prices = 1.2 + np.random.RandomState(0).normal(0, 0.001, len(hours)).cumsum()
    chart = line_chart("", [Line("close", hours, prices)], size=WIDE)
    assert len(chart.svg) < 1_000_000
    assert "2016" in texts(chart)


def test_a_page_replaces_the_last_and_leaves_nothing_beside_it(tmp_path):
    for text in (render("base.html"), "new ±"):
        write_page(tmp_path / "report.html", text)
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["new ±"]
