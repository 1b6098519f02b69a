// One Bokeh figure. It is given only numbers and the page's own words: users' text stays in HTML.
//
// A layer names a Bokeh glyph and gives its properties. Those that are arrays are its data, and
// may change from one drawing to the next; the list of layers may not. `items` has, for each
// point, what the pointer finds there.

const [INK, GREY] = ["#1b2330", "#667085"];
const Y_COLUMNS = ["y", "y0", "y1", "y2"];
const [BORDER, AXIS_HEIGHT] = [6, 22];

Bokeh.logger.set_level("warn");

const isColumn = ([, value]) => Array.isArray(value);

class Pane {
  constructor(parent, hasXAxis) {
    this.label = parent.appendChild(element("div", { className: "pane-label" }));
    this.box = parent.appendChild(element("div"));
    this.hasXAxis = hasXAxis;
  }

  build(layers, left) {
    const figure = (this.figure = Bokeh.Plotting.figure({
      tools: [], toolbar_location: null, outline_line_color: null, x_range: [0, 1], y_range: [0, 1],
      min_border_left: left, min_border_right: BORDER, min_border_top: BORDER,
      min_border_bottom: this.hasXAxis ? AXIS_HEIGHT : BORDER,
    }));
    [this.xAxis, this.yAxis] = [figure.below[0], figure.left[0]];
    for (const axis of [this.xAxis, this.yAxis]) {
      axis.setv({
        axis_line_color: null, major_tick_line_color: null, minor_tick_line_color: null, major_tick_out: 0,
        major_label_text_color: GREY, major_label_text_font: getComputedStyle(this.box).fontFamily,
      });
    }
    this.xAxis.visible = this.hasXAxis;
    for (const grid of figure.center) grid.setv({ grid_line_color: INK, grid_line_alpha: 0.07 });
    this.sources = layers.map(({ glyph, name = null, level = "glyph", items, ...properties }) => {
      const columns = Object.entries(properties).filter(isColumn);
      const source = new Bokeh.ColumnDataSource({ data: Object.fromEntries(columns) });
      const fields = Object.fromEntries(columns.map(([field]) => [field, { field }]));
      figure.add_glyph(new glyph({ ...properties, ...fields }), source, { name, level });
      return source;
    });
  }

  draw({ label, colour = GREY, layers, range, format }, { view, ticks, left, width, height }) {
    Object.assign(this, { layers, view, left, width, height, range: range ?? rangeOf(layers, height) });
    this.label.textContent = label;
    Object.assign(this.label.style, { color: colour, paddingLeft: `${left}px` });
    if (!this.figure) this.build(layers, left);
    const { figure, yAxis } = this;
    figure.setv({ frame_width: width, frame_height: height });
    figure.x_range.setv({ start: view[0], end: view[1] });
    figure.y_range.setv({ start: this.range[0], end: this.range[1] });
    yAxis.ticker.desired_num_ticks = Math.max(3, Math.round(height / 45));
    if (format !== this.format) yAxis.formatter = new Bokeh.NumeralTickFormatter({ format });
    this.format = format;
    if (ticks) this.setTicks(ticks);
    else this.xAxis.ticker.desired_num_ticks = Math.round(width / 80);
    layers.forEach(({ items, ...properties }, at) => {
      this.sources[at].data = Object.fromEntries(Object.entries(properties).filter(isColumn));
    });
    return (this.shown ??= Bokeh.Plotting.show(figure, this.box));
  }

  setTicks(ticks) {
    if (!this.ticker) this.xAxis.ticker = this.figure.center[0].ticker = this.ticker = new Bokeh.FixedTicker();
    this.ticker.ticks = [...ticks.keys()];
    if (this.hasXAxis) this.xAxis.major_label_overrides = ticks;
  }

  // Each item, with its place in the window.
  *items() {
    const corner = this.box.getBoundingClientRect();
    const share = (value, [from, to]) => (value - from) / (to - from);
    for (const { x, y, items = [] } of this.layers) {
      for (const [at, item] of items.entries()) {
        const clientX = corner.left + this.left + this.width * share(x[at], this.view);
        yield { item, clientX, clientY: corner.top + BORDER + this.height * (1 - share(y[at], this.range)) };
      }
    }
  }
}

// The heights that the layers span, with room for a mark at either end.
function rangeOf(layers, height) {
  const values = layers.flatMap((layer) => Y_COLUMNS.flatMap((name) => layer[name] ?? [])).filter(isKnown);
  if (!values.length) return [0, 1];
  const [low, high] = extremes(values, 0, values.length).map((at) => values[at]);
  const room = ((high - low) * 13) / height || Math.abs(high) * 0.01 || 1;
  return [low - room, high + room];
}

const shadeLayer = (shades, toX) => ({
  glyph: Bokeh.VStrip, name: "shades", level: "image", line_color: null,
  x0: shades.map(([, first]) => toX(first)),
  x1: shades.map(([, , last]) => toX(last)),
  fill_color: shades.map(([, , , colour]) => colour),
});
