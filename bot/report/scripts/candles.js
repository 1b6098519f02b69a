// A market's candles and signals. The x axis counts bars, so that weekends leave no gaps.

const PIXELS_A_CANDLE = 3;
const PIXELS_A_MARK = 7;
const FEWEST_BARS = 12;
const HINDSIGHT_COLOUR = "#9c3d73";

class Bars {
  constructor(columns, seconds) {
    Object.assign(this, columns, { seconds });
  }

  // The bar that holds a time: -1 before the first, and one past the last after it has closed.
  barAt(time) {
    const count = countUpTo(this.time, time);
    return count && time >= this.time.at(-1) + this.seconds ? count : count - 1;
  }

  // The candles in view. Each merges `size` bars, a power of two, so that panning keeps them whole.
  merged([from, to], most) {
    const size = 2 ** Math.max(0, Math.ceil(Math.log2((to - from) / most)));
    const candles = [];
    const stop = Math.min(to + 0.5, this.time.length);
    for (let start = Math.max(0, Math.floor((from + 0.5) / size) * size); start < stop; start += size) {
      const end = Math.min(start + size, this.time.length);
      candles.push({
        start, end, x: start + (size - 1) / 2, time: this.time[start],
        open: this.open[start], close: this.close[end - 1],
        low: this.low[extremes(this.low, start, end)[0]],
        high: this.high[extremes(this.high, start, end)[1]],
      });
    }
    return { candles, size };
  }
}

function candleLayers(candles, size) {
  const column = (name) => candles.map((candle) => candle[name]);
  const x = column("x");
  return [
    { glyph: Bokeh.Segment, name: "wicks", x0: x, x1: x, y0: column("low"), y1: column("high"), line_color: GREY },
    {
      glyph: Bokeh.VBar, name: "candles", x, bottom: column("open"), top: column("close"), line_color: GREY,
      width: x.map(() => size * 0.6), fill_color: candles.map(({ open, close }) => (close < open ? GREY : "#fff")),
    },
  ];
}

// Today's score for each bar. Where bars are merged, a band is their range and the line their mean.
function hindsightLayers(scores, candles) {
  const known = candles.filter(({ start }) => isKnown(scores?.[start] ?? NaN));
  const x = known.map((candle) => candle.x);
  const edge = (which) => known.map(({ start, end }) => scores[extremes(scores, start, end)[which]]);
  const mean = ({ start, end }) => scores.subarray(start, end).reduce((sum, score) => sum + score) / (end - start);
  return [
    { glyph: Bokeh.VArea, x, y1: edge(0), y2: edge(1), fill_color: HINDSIGHT_COLOUR, fill_alpha: 0.18 },
    { glyph: Bokeh.Line, name: "hindsight", x, y: known.map(mean), line_color: HINDSIGHT_COLOUR },
  ];
}

class CandleChart {
  // `onPick` is told the signal of a mark that was clicked, and `onDrawn` that the view may have moved.
  constructor({ onPick, onDrawn }) {
    this.signals = [];
    this.plot = new Plot(byId("candles"), () => {
      onDrawn();
      return this.content();
    });
    const describe = (x, item) => (item?.signal ? signalLines(item.signal) : (item?.lines ?? this.candleLines(x)));
    addTooltip(this.plot, describe, ({ signal }) => signal && onPick(signal));
  }

  setMarket(market, bars) {
    Object.assign(this, { market, bars });
    this.plot.setWhole([-1, bars.time.length + 4], FEWEST_BARS);
    this.plot.redraw();
  }

  // These signals may be marked, and `chosen` is drawn in full.
  setSignals(signals, chosen) {
    Object.assign(this, { signals, chosen });
    this.plot.redraw();
  }

  showTrade(signal) {
    const [first, last] = tradeBars(signal, this.bars);
    const room = Math.max(this.plot.innerWidth / 40, (last - first) * 0.4, 8);
    this.plot.show(first - room, last + room);
  }

  showLatest() {
    const end = this.plot.whole[1];
    this.plot.show(end - this.plot.innerWidth / 6, end);
  }

  // The times of the first and the last bar in view.
  get times() {
    const { time } = this.bars;
    const [from, to] = this.plot.view;
    return [Math.ceil(from), Math.floor(to)].map((bar) => time[clamp(bar, 0, time.length - 1)]);
  }

  isInView() {
    const [first, last] = this.times;
    return (signal) => signal.market === this.market && signal.bar_time >= first && signal.bar_time <= last;
  }

  content() {
    const { plot, bars, market } = this;
    const { candles, size } = bars.merged(plot.view, plot.innerWidth / PIXELS_A_CANDLE);
    const inView = this.signals.filter(this.isInView());
    // Marks are thinned by their place alone, so that those left are a fair sample.
    const every = Math.ceil(inView.length / (plot.innerWidth / PIXELS_A_MARK));
    const marked = inView.filter((signal, at) => at % every === 0 || signal === this.chosen);
    const [first, last] = this.chosen?.market === market ? tradeBars(this.chosen, bars) : [-1, -1];
    const isChosenInView = first >= 0 && first <= plot.view[1] && last >= plot.view[0];
    const chosen = isChosenInView ? [this.chosen] : [];
    const traded = size === 1 ? marked.filter((signal) => signal.isTaken && signal !== this.chosen) : [];
    const shades = shadeLayer(market.shades, (time) => bars.barAt(time) + 0.5);
    const format = market.learns_r ? "0.[0000]" : "0.[00]%";
    const panes = [
      {
        label: market.name, share: 7, format: `0.[${"0".repeat(market.digits + 1)}]`,
        layers: [
          shades,
          ...candleLayers(candles, size),
          tripLayer([...traded, ...chosen], bars),
          ...tradeLayers(chosen, bars),
          markLayer(marked, bars, size === 1 ? 13 : 10),
        ],
      },
      {
        label: `${scoreName(market)} at the time; threshold dashed`, share: 2, format,
        layers: [shades, ...scoreLayers(marked, chosen, bars, plot.view)],
      },
    ];
    if ("hindsight" in plot.box.dataset) {
      const label = "Hindsight: the bot did not know this";
      panes.push({ label, colour: HINDSIGHT_COLOUR, share: 1.5, format, layers: hindsightLayers(bars.hindsight, candles) });
    }
    this.candles = candles;
    this.describe(size, marked.length, inView.length);
    return { panes, ticks: plot.timeTicks(candles) };
  }

  describe(size, marked, inView) {
    if (!this.candles.length) return byId("in-view").replaceChildren("There are no bars to draw yet.");
    const sentences = [
      `${this.times.map(minute).join(" to ")}.`,
      size > 1 && `A candle is ${counted(size)} bars.`,
      marked < inView && `${counted(marked)} of ${counted(inView)} signals are marked; zoom in for all.`,
    ];
    byId("in-view").textContent = sentences.filter(Boolean).join(" ");
  }

  candleLines(x) {
    const candle = this.candles?.find(({ start, end }) => start <= x + 0.5 && x + 0.5 < end);
    if (!candle) return [];
    const prices = ["open", "high", "low", "close"].map((name) => `${name} ${fixed(candle[name], this.market.digits)}`);
    return [minute(candle.time), ...prices];
  }
}
