"""The pages in a real browser. The expected values come from the bot's trade log and the bars."""

import re
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest

import tradesieve
from bot.market.timeframes import iso
from bot.report.page import render, write_page
from tests import processes
from tests.files.reports import report_rows, save
from tests.live.test_expert_status import following
from tests.report.browser import CHROMIUM, Tab
from tests.report.homes import GATED, report_on
from tests.research.markets import advisor, saved, synthetic
from tests.world import EURUSD, SELL, World, feed, generated

SYMBOLS = ("</title><img src=x.png>", '"></script>$$x^$$ {{7*7}} 金')
BARS = generated(before=2500)

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """Open a page from disk. The test fails if it logs anything or makes a request."""
    tabs = []

    def open_page(path, width=1200):
        tabs.append(Tab(browser, path, width))
        return tabs[-1]

    yield open_page
    for tab in tabs:
        tab.page.close()
    assert [noise for tab in tabs for noise in tab.noise] == []


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    """A bot that trailed its stops in two markets, and its page."""
    folder = tmp_path_factory.mktemp("bot")
    feeds = [feed(BARS, replace(EURUSD, name=name)) for name in SYMBOLS]
    settings = GATED | {
        "model": {"pretrain_bars": 2500},
        "risk": {"trail_atr": 1.5, "target_atr": 4},
    }
    world = World(folder / "home", *feeds, **settings).start()
    world.next_bar(100)
    world.journal.query("UPDATE signals SET detail = ?", SYMBOLS[1])
    report = report_on(world)
    write_page(folder / "report.html", report.html())
    trades = [event for event in world.events("labelled") if event["taken"]]
    return SimpleNamespace(world=world, report=report, page=folder / "report.html", trades=trades)


def minute(time):
    return time[:16].replace("T", " ")


def test_candles_merge_and_marks_thin_until_the_mouse_zooms_in_on_single_bars(bot, visit):
    tab = visit(bot.page)
    box, mouse, bars = tab.look_at("#candles"), tab.page.mouse, bot.report.sections[0].model.bars
    wicks, whole = tab.layer("wicks"), tab.span()
    assert len(wicks["y0"]) < 300 < len(bars) < whole
    assert (min(wicks["y0"]), max(wicks["y1"])) == (bars["low"].min(), bars["high"].max())
    assert len(tab.layer("signals")["x"]) < len(bot.report.sections[0].rows) / 2
    assert "zoom in for all" in tab.text("#in-view")

    mouse.move(box["x"] + 400, box["y"] + 100)
    mouse.down()
    mouse.move(box["x"] + 440, box["y"] + 100, steps=2)
    mouse.up()
    candles, dragged = tab.layer("candles"), tab.span()
    assert dragged == pytest.approx(whole * 40 / (box["width"] - 66), rel=0.03)
    assert candles["top"] == bars["close"][candles["x"]].tolist()
    assert "zoom in for all" not in tab.text("#in-view")
    mouse.move(box["x"] + 60 + (box["width"] - 66) / 2, box["y"] + 2)
    bar = bars[round(sum(candles["view"]) / 2)]
    assert tab.text("#candles .tooltip").splitlines()[:2] == [
        minute(iso(bar["time"])),
        f"open {bar['open']:.5f}",
    ]

    tab.page.keyboard.down("Control")
    mouse.wheel(0, -100)
    tab.page.keyboard.up("Control")
    wheeled, top = tab.span(), tab.page.evaluate("scrollY")
    assert wheeled < 0.7 * dragged
    mouse.wheel(0, 100)
    tab.page.wait_for_function("(top) => scrollY > top", arg=top)
    assert tab.span() == wheeled
    tab.page.click("#zoom-all")
    assert tab.span() == whole


def test_the_table_sorts_filters_and_jumps_to_a_trade_with_its_stop_as_it_moved(bot, visit):
    tab, own = visit(bot.page), [each for each in bot.trades if each["symbol"] == SYMBOLS[1]]
    tab.look_at("#candles")
    assert f"Signals: {sum(len(s.rows) for s in bot.report.sections):,}." in tab.text("#total")
    tab.filter("All decisions", "taken")
    tab.filter("All markets", f"{SYMBOLS[1]} H1")
    tab.sort_by("R")
    results = [f"{r:+.2f}" for r in sorted(each["r"] for each in own)]
    assert [*filter(None, tab.column("R"))] == results[:12]
    tab.sort_by("R")
    assert [*filter(None, tab.column("R"))] == results[::-1][:12]

    best = max(own, key=lambda each: each["r"])
    (opened,), moves = (
        [event for event in bot.world.events(name) if event["signal_id"] == best["signal_id"]]
        for name in ("opened", "stop_moved")
    )
    tab.page.locator("#signals tbody tr").first.click()
    stop, entry, exit_ = (tab.layer(name) for name in ("stop", "entry", "exit"))
    times = [iso(time) for time in bot.report.sections[1].model.bars["time"]]
    assert tab.span() < 100
    assert len(moves) > 1
    assert stop["y"][:-1] == [event["stop"] for event in (opened, *moves)]
    since = [datetime.fromisoformat(event["timestamp"]).timestamp() for event in (opened, *moves)]
    assert np.diff(stop["x"][:-1]).tolist() == (np.diff(since) / 3600).round().tolist()
    assert tab.layer("target")["y"][0] == opened["target"]
    assert (entry["x"], entry["y"]) == ([times.index(best["bar_time"]) + 1], [opened["price"]])
    assert times[exit_["x"][0]][:13] == best["exit_time"][:13]
    for words in (SYMBOLS[1], minute(best["bar_time"]), "kept it", f"{best['expected_r']:+.3f} R"):
        assert words in tab.text("#trade")

    tab.page.check("#only-in-view")
    assert minute(best["bar_time"]) in tab.column("Signal bar")
    assert len(tab.column("R")) == len(tab.layer("signals")["x"]) < len(own)


def test_hovering_says_why_a_signal_was_refused_and_markup_stays_text(bot, visit):
    tab = visit(bot.page)
    refused = [e for e in bot.world.events("signal") if e["reason"] == "below_threshold"][-1]
    assert tab.page.locator("h2.market").all_inner_texts() == [f"{name} H1" for name in SYMBOLS]
    mouse = tab.page.mouse
    tab.look_at("figure .plot")
    mouse.move(*np.add(tab.layer("line", "figure")["places"][-1], (-1, 0)))
    total = re.search(r"the bot's trades: (.+)", tab.text(".tooltip"))[1]
    assert float(total) == pytest.approx(sum(each["r"] for each in bot.trades), abs=0.01)

    tab.filter("All decisions", "refused")
    tab.page.click("#zoom-latest")
    tab.look_at("#candles")
    mouse.move(*(place := tab.layer("signals")["places"][-1]))
    tip = tab.text("#candles .tooltip")
    assert f"{refused['side']} {minute(refused['bar_time'])}: refused" in tip
    assert f"Expected R {refused['expected_r']:+.3f} R, threshold +0.000 R" in tip
    assert any(name in tip for name in refused["features"])
    mouse.click(*place)
    assert "The filter refused it." in tab.text("#trade")

    tab.filter("All decisions", "passed, not traded")
    tab.page.locator("#signals tbody tr").first.click()
    tab.settle()
    assert f"Reason: max positions ({SYMBOLS[1]})" in tab.text("#trade")
    assert (tab.page.locator("script").count(), tab.page.locator("img").count()) == (2, 0)


def test_on_a_phone_fingers_pinch_swipe_tap_and_still_scroll_the_page(bot, visit):
    tab = visit(bot.page, width=360)
    y, whole = tab.look_at("#candles")["y"] + 120, tab.span()
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360
    assert "Pinch" in tab.text("#explorer p")
    tab.touch(((180, y), (90, y)), ((220, y), (310, y)))
    assert tab.span() < whole / 3
    first, _ = tab.layer("candles")["view"]
    tab.touch(((300, y), (150, y)))
    assert tab.layer("candles")["view"][0] > first + tab.span() / 3

    tab.page.touchscreen.tap(*tab.layer("signals")["places"][5])
    tab.page.wait_for_selector("#trade h3")
    top = tab.page.evaluate("scrollY")
    tab.touch(((200, y + 150), (200, y)))
    assert tab.page.evaluate("scrollY") > top + 50


def test_a_watched_page_keeps_its_zoom_its_trade_and_its_filters_over_a_reload(
    bot, visit, tmp_path
):
    write_page(tmp_path / "watched.html", bot.report.html(refresh_seconds=3600))
    tab = visit(tmp_path / "watched.html")
    tab.filter("All decisions", "taken")
    tab.sort_by("R")
    tab.page.locator("#signals tbody tr").nth(1).click()
    view, trade, rows = tab.layer("candles")["view"], tab.text("#trade"), tab.text("#signals tbody")
    tab.page.reload()
    assert tab.layer("candles")["view"] == pytest.approx(view, abs=1)
    assert (tab.text("#trade"), tab.text("#signals tbody")) == (trade, rows)


def backtest(folder, out):
    rules = {"challenge": {"target_percent": 10}, "limits": {"drawdown_percent": 2}}
    tradesieve.backtest(saved(folder, synthetic(8000)), settings=rules, out=out)


def walkforward(folder, out):
    files = [saved(folder, synthetic(8000, seed), f"a&b'{seed}_H1.csv") for seed in (1, 2)]
    tradesieve.walkforward(files, workers=1, out=out)


def audit(folder, out):
    report = save(folder / "deals.html", report_rows(advisor(8000).books.deals))
    tradesieve.audit(report, saved(folder, synthetic(8000)), out=out)


def new_bot(folder, out):
    write_page(out, report_on(World(folder / "home").start()).html())


def evidence(folder, out):
    processes.tradesieve("evidence", "--seeds", 1, "--only", "reliability", "--out", out)


@pytest.mark.parametrize("write", [backtest, walkforward, audit, new_bot, evidence])
def test_each_kind_of_page_draws_all_its_charts_and_fits_a_phone(write, visit, tmp_path):
    write(tmp_path, tmp_path / "page.html")
    tab = visit(tmp_path / "page.html", width=360)
    plots = tab.page.locator(".plot").all()[:4]
    for plot in plots:
        tab.look_at(plot)
        assert plot.locator("canvas").first.is_visible()
    if write not in (new_bot, evidence):
        tab.page.locator("#signals tbody tr").last.click()
        assert len(tab.layer("entry")["x"]) == 1
    assert plots
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_watch_on_the_browser_notices_trouble_and_a_page_may_ask_for_nothing(browser, tmp_path):
    trouble = "<img src=missing.png><script>missing()</script>"
    (plain := tmp_path / "plain.html").write_text(trouble, encoding="utf-8")
    assert {"request", "pageerror", "console"} <= {
        kind for kind, _ in Tab(browser, plain, 800).noise
    }

    write_page(own := tmp_path / "own.html", render("base.html").replace("<main>", trouble))
    blocked = [text for kind, text in Tab(browser, own, 800).noise if kind != "request"]
    assert ["Content Security Policy" in text for text in blocked] == [True, True]


def test_two_entries_of_a_program_in_one_bar_are_listed_at_their_own_times(make_world, visit):
    world, program = following(make_world)
    first = program.open()
    world.wait(1)
    world.wait(1200)
    program.open(SELL)
    world.wait(1)
    world.next_bar()
    write_page(path := world.home.path / "report.html", report_on(world).html())
    tab = visit(path)
    tab.look_at("#candles")
    tab.page.locator("#signals tbody tr").nth(1).click()

    assert tab.column("Time")[:2] == ["2010-01-04 03:30", "2010-01-04 03:10"]
    assert f"The program's #{first.id}, 2010-01-04 03:10" in tab.text("#trade")
    assert tab.layer("entry")["x"] == tab.layer("chosen score")["x"]
