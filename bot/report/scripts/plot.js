// A chart: panes above one another on one x axis. It keeps the range in view, and asks for just
// that to be drawn.

const LABEL_HEIGHT = 18; // as in page.css
const NEAR_PIXELS = 16;

class Plot {
  // `content()` gives the panes for `this.view`, each with its share of the height, and any ticks.
  constructor(box, content) {
    Object.assign(this, { box, content, left: 60 });
    this.glass = box.appendChild(element("div", { className: "glass" }));
    new ResizeObserver(() => this.width && this.width !== box.clientWidth && this.redraw()).observe(box);
  }

  // The view stays within `whole`. With `least`, it can be zoomed down to that span.
  setWhole(whole, least) {
    if (least && !this.least) [addWheel, addDragging].forEach((add) => add(this));
    Object.assign(this, { whole, view: whole, least: least && Math.min(least, whole[1] - whole[0]) });
  }

  get innerWidth() { return Math.max(this.box.clientWidth - this.left - BORDER, 50); }
  get span() { return this.view[1] - this.view[0]; }
  get isZoomed() { return this.span < (this.whole[1] - this.whole[0]) * 0.9999; }

  // How far across the chart a point of the window is, from 0 to 1.
  shareAt(clientX) {
    return clamp((clientX - this.box.getBoundingClientRect().left - this.left) / this.innerWidth, 0, 1);
  }

  valueAt(share) { return this.view[0] + this.span * share; }

  itemNear({ clientX, clientY }) {
    let [nearest, reach] = [null, NEAR_PIXELS];
    for (const place of (this.panes ?? []).flatMap((pane) => [...pane.items()])) {
      const distance = Math.hypot(place.clientX - clientX, place.clientY - clientY);
      if (distance <= reach) [nearest, reach] = [place.item, distance];
    }
    return nearest;
  }

  show(from, to) {
    const [first, last] = this.whole;
    const span = clamp(to - from, this.least, last - first);
    const start = clamp((from + to - span) / 2, first, last - span);
    this.view = [start, start + span];
    this.redraw();
  }

  showAll() { this.show(...this.whole); }
  pan(share) { this.show(this.valueAt(share), this.valueAt(1 + share)); }

  zoom(factor, share = 0.5) {
    const span = Math.max(this.span * factor, this.least);
    const from = this.valueAt(share) - span * share;
    this.show(from, from + span);
  }

  redraw() {
    this.box.ariaBusy = "true";
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  async draw() {
    this.frame = null;
    this.width = this.box.clientWidth;
    const { panes, ticks } = this.content();
    this.panes ??= panes.map((_, at) => new Pane(this.box, at === panes.length - 1));
    const room = this.box.clientHeight - AXIS_HEIGHT - panes.length * (LABEL_HEIGHT + 2 * BORDER);
    const shares = panes.reduce((sum, { share }) => sum + share, 0);
    const frame = { view: this.view, ticks, left: this.left, width: this.innerWidth };
    await Promise.all(panes.map((pane, at) => this.panes[at].draw(pane, { ...frame, height: Math.round((room * pane.share) / shares) })));
    this.box.ariaBusy = String(this.frame !== null);
  }

  // Label those `places`, each an x and its time, that begin a year, or else a month, a day, and so on.
  timeTicks(places) {
    const most = Math.max(2, Math.floor(this.innerWidth / 85));
    const stamps = places.map(({ time }) => minute(time));
    const edge = this.valueAt(1 - 30 / this.innerWidth);
    let ticks = [];
    for (const [unit, from, to] of [[4, 0, 4], [7, 0, 7], [10, 0, 10], [13, 5, 16], [16, 5, 16]]) {
      ticks = places
        .map(({ x }, at) => [x, stamps[at].slice(from, to)])
        .filter(([x], at) => at && x < edge && stamps[at].slice(0, unit) !== stamps[at - 1].slice(0, unit));
      if (ticks.length >= (most > 3 ? 3 : 2)) break;
    }
    return new Map(ticks.filter((_, at) => at % Math.ceil(ticks.length / most) === 0));
  }
}
