// Draws each `Chart` of charts.py once it comes near the window.

const HOUR = 3600;

// The places of a line to draw: those in view, or of many the lowest and highest in each pixel.
function placesInView({ x, y }, plot) {
  const start = Math.max(countUpTo(x, plot.view[0]) - 1, 0);
  const end = Math.min(countUpTo(x, plot.view[1]) + 1, x.length);
  const step = Math.ceil((end - start) / plot.innerWidth);
  const places = new Set(end > start ? [start, end - 1] : []);
  for (let at = start; at < end; at += step) {
    for (const place of extremes(y, at, Math.min(at + step, end))) places.add(place);
  }
  return [...places].sort((one, other) => one - other);
}

function lineLayers(line, places, isFilled) {
  const { style, colour: color } = line;
  const [x, y] = [line.x, line.y].map((column) => places.map((at) => column[at]));
  const stroke = style === "steps" ? { glyph: Bokeh.Step, mode: "after" } : { glyph: Bokeh.Line };
  const area = style === "steps" ? { glyph: Bokeh.VAreaStep, step_mode: "after" } : { glyph: Bokeh.VArea };
  const dashes = style === "dashed" ? { line_dash: "dashed" } : { line_width: 1.5 };
  const items = places.map((at) => ({ line, at }));
  return [
    isFilled && { ...area, x, y1: y, y2: y.map(() => 0), fill_color: color, fill_alpha: 0.13 },
    style !== "points" && { ...stroke, ...dashes, x, y, line_color: color, name: "line" },
    ["points", "marked"].includes(style) && { glyph: Bokeh.Scatter, x, y, fill_color: color, line_color: null, size: 5, items, name: "points" },
  ].filter(Boolean);
}

function linePanes(chart, plot) {
  const placesOf = (line) => (chart.is_over_time ? placesInView(line, plot) : [...line.x.keys()]);
  const moments = { x: chart.moments.map(([, x]) => x), line_color: chart.moments.map(([, , colour]) => colour) };
  const pane = (label, share, lines, isFilled, levels) => ({
    label, share, format: "0,0.[0000]",
    layers: [
      shadeLayer(chart.shades, Number),
      { glyph: Bokeh.HSpan, y: levels, line_color: GREY, line_dash: "dotted" },
      { glyph: Bokeh.VSpan, ...moments, line_dash: "dashed", line_width: 1.5 },
      ...lines.flatMap((line) => lineLayers(line, placesOf(line), isFilled)),
    ],
  });
  const panes = [{ ...pane(chart.y_label, 5, chart.lines, false, chart.levels), range: chart.y_range }];
  if (chart.falls.length) panes.push(pane(chart.falls_label, 2, chart.falls, true, []));
  if (!chart.is_over_time) return { panes };
  const xs = Array.from({ length: 400 }, (_, at) => plot.valueAt(at / 400));
  return { panes, ticks: plot.timeTicks(xs.map((x) => ({ x, time: Math.floor(x / HOUR) * HOUR }))) };
}

// The value of the point under the pointer, or else where each line stands at `x`.
function lineValues(chart, x, item) {
  const heading = (value) => (chart.is_over_time ? minute(value) : `${chart.x_label}: ${rough(value)}`);
  if (item) return [heading(item.line.x[item.at]), `${item.line.label}: ${rough(item.line.y[item.at])}`];
  const values = (lines, what) => lines
    .filter((line) => ["solid", "steps"].includes(line.style) && x >= line.x[0] && x <= line.x.at(-1))
    .map((line) => [line.label, line.y[countUpTo(line.x, x) - 1]])
    .filter(([, y]) => isKnown(y))
    .map(([label, y]) => `${label}${what}: ${rough(y)}`);
  const lines = [...values(chart.lines, ""), ...values(chart.falls, `, ${chart.falls_label}`)];
  return lines.length ? [heading(x), ...lines] : [];
}

async function drawLineChart(figure) {
  const chart = await unpack(figure.dataset.chart);
  const showAll = figure.querySelector("button");
  const plot = new Plot(figure.querySelector(".plot"), () => {
    showAll.hidden = !plot.isZoomed;
    return linePanes(chart, plot);
  });
  const ends = chart.lines.flatMap(({ x }) => (x.length ? extremes(x, 0, x.length).map((at) => x[at]) : []));
  const [first, last] = ends.length ? [Math.min(...ends), Math.max(...ends)] : [0, 1];
  const room = Math.max((last - first) / 60, chart.is_over_time ? HOUR : 1e-6);
  plot.setWhole([first - room, last + room], chart.is_over_time && 6 * HOUR);
  addTooltip(plot, (x, item) => lineValues(chart, x, item));
  showAll.onclick = () => plot.showAll();
  plot.redraw();
}

const chartWatcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    chartWatcher.unobserve(target);
    drawLineChart(target);
  }
}, { rootMargin: "300px" });
document.querySelectorAll("[data-chart]").forEach((figure) => chartWatcher.observe(figure));
