// One signal of a market, read from the columns that explorer.py packed.

class Signal {
  constructor(market, row, look) {
    this.market = market;
    this.row = row;
    this.look = look;
  }

  get sideWord() { return this.side > 0 ? "buy" : "sell"; }
  get isTaken() { return this.fate === "taken"; }
  // Its result was only worked out on bars: no account made it.
  get isShadow() { return !this.isTaken && !isKnown(this.profit); }
  get hasTrade() { return isKnown(this.entry_price); }

  get isCopy() { return isKnown(this.program_position); }
  // An Expert Advisor enters at any moment, and may do so several times in a bar.
  get time() { return this.isCopy ? this.entry_time : this.bar_time; }

  // Each move of its stop.
  get moves() {
    const { row, time, stop, reason } = this.market.moves;
    const [first, end] = [countUpTo(row, this.row - 1), countUpTo(row, this.row)];
    return reason.slice(first, end).map((why, at) => ({ time: time[first + at], stop: stop[first + at], why }));
  }

  // The features that moved its score most, or null if that is not known.
  get drivers() {
    const all = this.market.drivers.map(({ name, effect }) => ({ name: name[this.row], effect: effect[this.row] }));
    return all.some(({ effect }) => !isKnown(effect)) ? null : all.filter(({ effect }) => effect !== 0);
  }

  get driversText() {
    const named = this.drivers?.map(({ name, effect }) => `${name} ${this.effectText(effect)}`);
    return named ? named.join(", ") || "no feature" : isKnown(this.score) ? "unknown" : "";
  }

  price(value) { return fixed(value, this.market.digits); }
  effectText(effect) { return this.market.learns_r ? signed(effect, 3) : signed(100 * effect, 1); }

  scoreText(score) {
    if (!isKnown(score)) return "";
    return this.market.learns_r ? `${signed(score, 3)} R` : `${fixed(100 * score, 1)}%`;
  }
}

const scoreName = (market) => (market.learns_r ? "Expected R" : "Probability");

// Every signal of every market. Each column becomes a property, read only when it is asked for.
function signalsOf({ markets, fates }) {
  for (const name in markets[0].signals) {
    Object.defineProperty(Signal.prototype, name, { get() { return this.market.signals[name][this.row]; } });
  }
  return markets.flatMap((market) => market.signals.fate.map((fate, row) => new Signal(market, row, fates[fate])));
}
