"""A page open in Chromium, with the handles that tests pull."""

import shutil

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)

# What Bokeh holds for a named layer, and where in the window it has put each point.
_LAYER = """([selector, name]) => {
  for (const view of Bokeh.index.roots) {
    const renderer = view.model.renderers?.find((each) => each.name === name);
    if (!renderer || !view.el.closest(selector)) continue;
    const { data } = renderer.data_source;
    const { left, top } = view.el.getBoundingClientRect();
    const places = [...(data.y ?? [])].map((y, at) =>
      [left + view.frame.x_scale.compute(data.x[at]), top + view.frame.y_scale.compute(y)]);
    return { ...data, places, view: [view.model.x_range.start, view.model.x_range.end] };
  }
}"""


class Tab:
    """`noise` gathers all that the page logs, and all that it asks for besides its own file."""

    def __init__(self, browser, path, width):
        self.noise, is_phone = [], width < 600
        self.page = page = browser.new_page(
            viewport={"width": width, "height": 800},
            has_touch=is_phone,
            is_mobile=is_phone,
            timezone_id="Pacific/Auckland",
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what, event=event: self.noise.append((event, str(what))))
        page.on(
            "request", lambda r: r.url == path.as_uri() or self.noise.append(("request", r.url))
        )
        page.goto(path.as_uri())

    def settle(self):
        """Wait until every chart that has begun to be drawn is on the screen."""
        frames = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        self.page.evaluate(frames)
        self.page.wait_for_selector("body:not(:has([aria-busy=true]))")
        self.page.evaluate(frames)

    def look_at(self, plot):
        """Scroll a chart into view, and return its box."""
        plot = self.page.locator(plot).first if isinstance(plot, str) else plot
        plot.evaluate("(box) => box.scrollIntoView({ block: 'center' })")
        plot.and_(self.page.locator("[aria-busy=false]")).wait_for()
        self.settle()
        return plot.bounding_box()

    def layer(self, name, within="#candles"):
        self.settle()
        return self.page.evaluate(_LAYER, [within, name])

    def span(self):
        """How many bars wide the candles' chart is."""
        first, last = self.layer("candles")["view"]
        return last - first

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def column(self, name):
        """The cells of the table of signals that are on show under this heading."""
        place = self.page.locator("#signals th").all_text_contents().index(name) + 1
        return self.page.locator(f"#signals td:nth-child({place})").all_text_contents()

    def sort_by(self, name):
        self.page.locator("#signals th").get_by_text(name, exact=True).click()

    def filter(self, which, word):
        self.page.get_by_label(which, exact=True).select_option(word)

    def touch(self, *paths, steps=6):
        """Move a finger along each path, which is a pair of points."""
        send = self.page.context.new_cdp_session(self.page).send
        for step in range(steps + 1):
            share = step / steps
            points = [
                {"id": finger, "x": x + (to_x - x) * share, "y": y + (to_y - y) * share}
                for finger, ((x, y), (to_x, to_y)) in enumerate(paths)
            ]
            kind = "touchMove" if step else "touchStart"
            send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        self.settle()
