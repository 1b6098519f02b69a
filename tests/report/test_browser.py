import shutil
from dataclasses import replace

import pytest

from bot.report.page import write_page
from tests.report.homes import report_on
from tests.world import EURUSD, QUICK_CROSS, feed, generated

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)
SYMBOLS = ("</title><img src=x.png>", '"><script>alert(1)</script>', "=SUM(1,1) {{7*7}} $x^$ 金")

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium on PATH")


@pytest.fixture
def visit(tmp_path):
    """Open a page from disk. Gives the tab, and all that it logged or asked for besides."""
    from playwright.sync_api import sync_playwright

    def open_page(html, width=1200):
        path, noise = tmp_path / "report.html", []
        write_page(path, html)
        tab = browser.new_page(viewport={"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog", "request"):
            tab.on(event, lambda what, event=event: noise.append((event, getattr(what, "url", ""))))
        tab.goto(path.as_uri())
        noise.remove(("request", path.as_uri()))
        return tab, noise

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield open_page
        browser.close()


def page_on(make_world, symbols, before=900, bars=60):
    feeds = [feed(generated(before=before), replace(EURUSD, name=name)) for name in symbols]
    world = make_world(*feeds, signal=QUICK_CROSS).start()
    world.next_bar(bars)
    world.journal.query("UPDATE signals SET detail = ?", SYMBOLS[1])
    return report_on(world).html()


def test_the_page_opens_with_no_error_and_no_request_on_a_desk_and_a_phone(make_world, visit):
    html = page_on(make_world, SYMBOLS[:1])
    for width in (1200, 360):
        tab, noise = visit(html, width)
        tab.click("summary")
        assert tab.locator("details tbody tr").first.is_visible()
        assert tab.locator("figure svg").count() == 7
        assert tab.title() == f"{SYMBOLS[0]} H1 · tradesieve"
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        assert noise == []


def test_symbols_and_comments_with_markup_or_a_formula_stay_text(make_world, visit):
    tab, noise = visit(page_on(make_world, SYMBOLS, before=330, bars=20))
    assert tab.locator("h2").all_inner_texts() == [f"{symbol} H1" for symbol in SYMBOLS]
    assert tab.locator("td[title]").first.get_attribute("title") == SYMBOLS[1]
    assert tab.locator("script, img").count() == 0
    assert noise == []


def test_the_watch_on_the_browser_notices_an_error_and_a_request(visit):
    _, noise = visit("<img src=missing.png><script>missing()</script>")
    assert {"request", "pageerror", "console"} <= {event for event, _ in noise}
