// Signals and trades as layers on the candles and on the pane of scores below them.

const [STOP_COLOUR, TARGET_COLOUR] = ["#b03a00", "#00704f"];

function signalLines(signal) {
  const against = isKnown(signal.threshold) ? `, threshold ${signal.scoreText(signal.threshold)}` : "";
  return [
    `${signal.sideWord} ${minute(signal.time)}: ${signal.fate}`,
    isKnown(signal.score) && `${scoreName(signal.market)} ${signal.scoreText(signal.score)}${against}`,
    ...(signal.drivers ?? []).map(({ name, effect }) => `${name} ${signal.effectText(effect)}`),
    isKnown(signal.r) && `${signal.isShadow ? "Would have made" : "Made"} ${signed(signal.r, 2)} R`,
  ].filter(Boolean);
}

// Where a signal is marked: at its entry, or without one at its bar's close.
function entryPoint(signal, bars) {
  const x = bars.barAt(signal.hasTrade ? signal.entry_time : signal.bar_time);
  return { x, y: signal.hasTrade ? signal.entry_price : (bars.close[x] ?? NaN) };
}

// The bars in which a trade began and ended. One that is open runs to the last.
function tradeBars(signal, bars) {
  const first = entryPoint(signal, bars).x;
  if (signal.exit_reason === "open") return [first, Math.max(first, bars.time.length - 1)];
  return [first, isKnown(signal.exit_time) ? bars.barAt(signal.exit_time) : first];
}

const columnsOf = (points) => ({ x: points.map(({ x }) => x), y: points.map(({ y }) => y) });
const ringLayer = (name, points) => ({
  glyph: Bokeh.Scatter, name, ...columnsOf(points), size: 18, fill_color: null, line_color: INK,
});

function markLayer(signals, bars, size) {
  return {
    glyph: Bokeh.Scatter, name: "signals", ...columnsOf(signals.map((signal) => entryPoint(signal, bars))),
    marker: signals.map((signal) => (signal.side > 0 ? "triangle" : "inverted_triangle")),
    fill_color: signals.map((signal) => signal.look.colour),
    size: signals.map(() => size), line_color: "#fff", line_width: 0.6,
    items: signals.map((signal) => ({ signal })),
  };
}

// Each signal's score, and the threshold that it had to reach. `chosen` is a list of none or one.
function scoreLayers(signals, chosen, bars, view) {
  const point = (signal) => ({ x: bars.barAt(signal.time), y: signal.score });
  const { x, y } = columnsOf(signals.map(point));
  const thresholds = signals.map((signal) => signal.threshold);
  return [
    {
      glyph: Bokeh.Step, name: "threshold", mode: "center", line_color: GREY, line_dash: "dashed",
      x: [view[0], ...x, view[1]], y: [thresholds[0] ?? NaN, ...thresholds, thresholds.at(-1) ?? NaN],
    },
    {
      glyph: Bokeh.Scatter, name: "scores", x, y, size: 6, line_color: null,
      fill_color: signals.map((signal) => signal.look.colour), items: signals.map((signal) => ({ signal })),
    },
    ringLayer("chosen score", chosen.map(point)),
  ];
}

// A dotted line from each entry to its exit.
function tripLayer(signals, bars) {
  const ended = signals.filter((signal) => isKnown(signal.exit_price));
  const [x0, x1] = [0, 1].map((end) => ended.map((signal) => tradeBars(signal, bars)[end]));
  const [y0, y1] = ["entry_price", "exit_price"].map((name) => ended.map((signal) => signal[name]));
  return { glyph: Bokeh.Segment, name: "trips", x0, x1, y0, y1, line_color: INK, line_dash: "dotted" };
}

// A stop or a target from the entry to the exit, through each of its `moves`.
function levelPoints(signal, bars, name, moves) {
  if (!signal.hasTrade || !isKnown(signal[name])) return [];
  const [first, last] = tradeBars(signal, bars);
  const points = [
    { x: first - 0.5, y: signal[name], words: name },
    ...moves.map(({ time, stop, why }) => ({ x: bars.barAt(time) - 0.5, y: stop, words: `${why}, ${minute(time)}` })),
  ];
  return [...points, { ...points.at(-1), x: last + 0.5 }].map((point) => ({ ...point, lines: [`${point.words}: ${signal.price(point.y)}`] }));
}

// A trade in full: its entry, its stop as it moved, its target and its exit.
function tradeLayers(chosen, bars) {
  const stops = chosen.flatMap((signal) => levelPoints(signal, bars, "stop", signal.moves));
  const targets = chosen.flatMap((signal) => levelPoints(signal, bars, "target", []));
  const exits = chosen.filter((signal) => isKnown(signal.exit_price)).map((signal) => ({
    x: tradeBars(signal, bars)[1],
    y: signal.exit_price,
    lines: [`${signal.exit_reason}, ${minute(signal.exit_time)}: ${signed(signal.r, 2)} R`],
  }));
  const label = (word, points, text_color, x_offset) => ({
    glyph: Bokeh.Text, ...columnsOf(points), text: points.map(() => word), text_color, x_offset,
    text_align: x_offset < 0 ? "right" : "left", text_baseline: "middle", text_font_size: "12px",
    background_fill_color: "#fff", background_fill_alpha: 0.8,
  });
  const level = (name, points, colour) => [
    { glyph: Bokeh.Step, name, mode: "after", ...columnsOf(points), items: points, line_color: colour, line_width: 2 },
    label(name, points.slice(0, 1), colour, -4),
  ];
  return [
    ...level("stop", stops, STOP_COLOUR),
    ...level("target", targets, TARGET_COLOUR),
    ringLayer("entry", chosen.map((signal) => entryPoint(signal, bars))),
    label("exit", exits, INK, 10),
    { glyph: Bokeh.Scatter, name: "exit", ...columnsOf(exits), items: exits, marker: "x", size: 11, line_color: INK, line_width: 2.5 },
  ];
}
