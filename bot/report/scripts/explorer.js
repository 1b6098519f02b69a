// Joins the candles, the chosen signal and the table, and keeps their state over a reload.

class Explorer {
  constructor(section, data) {
    Object.assign(this, { section, markets: data.markets, signals: signalsOf(data), bars: new Map() });
    this.chart = new CandleChart({
      onPick: (signal) => this.choose(signal),
      onDrawn: () => byId("only-in-view").checked && this.listInView(),
    });
    this.table = new SignalTable(this.signals, this.markets.length > 1, {
      onPick: (signal) => {
        this.jumpTo(signal);
        section.querySelector(".chart-and-trade").scrollIntoView({ block: "start" });
      },
      onFilter: () => this.followFilter(),
    });
    const { plot } = this.chart;
    const actions = {
      "zoom-all": () => plot.showAll(),
      "zoom-out": () => plot.zoom(3),
      "zoom-in": () => plot.zoom(1 / 3),
      "pan-back": () => plot.pan(-0.6),
      "pan-on": () => plot.pan(0.6),
      "zoom-latest": () => this.chart.showLatest(),
      "previous-signal": () => this.step(-1),
      "next-signal": () => this.step(1),
      "only-in-view": () => this.listInView(),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    byId("market").onchange = ({ target }) => this.showMarket(this.markets[target.selectedIndex]);
  }

  async showMarket(market) {
    const number = (byId("market").selectedIndex = this.markets.indexOf(market));
    if (market === this.chart.market) return;
    if (!this.bars.has(market)) {
      this.chart.plot.box.ariaBusy = "true";
      const packed = this.section.querySelectorAll("[data-bars]")[number].dataset.bars;
      this.bars.set(market, new Bars(await unpack(packed), market.seconds));
    }
    // Another may have been asked for meanwhile.
    if (byId("market").selectedIndex === number) this.chart.setMarket(market, this.bars.get(market));
  }

  followFilter() {
    if (!this.chart.market) return;
    this.chart.setSignals(this.table.filtered, this.chosen);
    const only = this.markets.find(({ name }) => name === this.table.selects[0].value);
    if (only) this.showMarket(only);
  }

  listInView() {
    const { page } = this.table;
    this.table.narrow(byId("only-in-view").checked ? this.chart.isInView() : null);
    this.table.turnTo(page);
  }

  choose(signal) {
    this.chosen = signal;
    showDetails(signal, this.bars.get(signal.market).barAt(signal.bar_time) >= 0);
    this.table.choose(signal);
    this.chart.setSignals(this.table.filtered, signal);
  }

  async jumpTo(signal) {
    await this.showMarket(signal.market);
    this.choose(signal);
    if (signal.market === this.chart.market) this.chart.showTrade(signal);
  }

  // Go to the next signal in time, or the one before, of those that the filters leave on the chart.
  step(direction) {
    const { market } = this.chart;
    const own = this.table.filtered.filter((signal) => signal.market === market);
    const from = this.chosen?.market === market ? this.chosen.row : -direction * Infinity;
    const next = direction > 0 ? own.find(({ row }) => row > from) : own.findLast(({ row }) => row < from);
    if (next) this.jumpTo(next);
  }

  // Bars are counted from the first that is kept, so the view is saved as a time and a length.
  get state() {
    const { chart, table, chosen } = this;
    return {
      market: chart.market.name,
      view: chart.plot.isZoomed && {
        first: chart.times[0], span: chart.plot.span, isLatest: chart.plot.view[1] > chart.plot.whole[1] - 0.5,
      },
      chosen: chosen && { market: chosen.market.name, time: chosen.bar_time, position: chosen.program_position || 0 },
      filters: table.selects.map(({ value }) => value),
      inView: byId("only-in-view").checked,
      order: table.order,
      page: table.page,
    };
  }

  async start(state) {
    const { chart, table } = this;
    const named = (name) => this.markets.find((market) => market.name === name);
    state?.filters.forEach((word, at) => {
      table.selects[at].selectedIndex = Math.max(0, [...table.selects[at].options].findIndex(({ value }) => value === word));
    });
    table.order = state?.order ?? table.order;
    table.filter();
    await this.showMarket(named(state?.market) ?? this.markets[0]);
    chart.setSignals(table.filtered);
    if (!state) return;
    const isChosen = (signal) => signal.market.name === state.chosen?.market && signal.bar_time === state.chosen.time
      && (!signal.isCopy || signal.program_position === state.chosen.position);
    const chosen = this.signals.find(isChosen);
    if (chosen?.market === chart.market) this.choose(chosen);
    if (state.view) {
      const { first, span, isLatest } = state.view;
      const from = isLatest ? chart.plot.whole[1] - span : chart.bars.barAt(first) - 0.5;
      chart.plot.show(from, from + span);
    }
    byId("only-in-view").checked = state.inView;
    this.listInView();
    table.turnTo(state.page);
  }
}

// Only a page that reloads itself remembers. A browser may forbid the storage, which is no error.
function remembered(explorer) {
  const key = `tradesieve ${location.pathname}`;
  try {
    const storage = document.querySelector("meta[http-equiv=refresh]") && sessionStorage;
    if (!storage) return null;
    window.addEventListener("pagehide", () => explorer.chart.market && storage.setItem(key, JSON.stringify(explorer.state)));
    return JSON.parse(storage.getItem(key));
  } catch {
    return null;
  }
}

async function explore(section) {
  const explorer = new Explorer(section, await unpack(section.dataset.signals));
  await explorer.start(remembered(explorer));
}

if (byId("explorer")) explore(byId("explorer"));
