// The table of every signal. It sorts and filters them all, and draws one page.

const ROWS_A_PAGE = 12;

const wordColumn = (name, value) => ({ name, value, text: value, isWords: true });
const resultColumn = (name, field, digits) => ({
  name, value: (s) => s[field], text: (s) => signed(s[field], digits), isResult: true,
});

const timeColumn = (name) => ({ name, value: (s) => s.time, text: (s) => minute(s.time) });

const COLUMNS = [
  wordColumn("Side", (s) => s.sideWord),
  resultColumn("R", "r", 2),
  { ...resultColumn("Program", "program_r", 2), isAlwaysReal: true },
  resultColumn("Worst", "worst_r", 2),
  wordColumn("Market", (s) => s.market.name),
  { ...wordColumn("Decision", (s) => s.fate), text: (s) => (s.fate === "passed, not traded" ? `not traded: ${s.why}` : s.fate) },
  { name: "Score", value: (s) => s.score, text: (s) => s.scoreText(s.score) },
  { name: "Threshold", value: (s) => s.threshold, text: (s) => s.scoreText(s.threshold) },
  wordColumn("Exit", (s) => s.exit_reason),
  resultColumn("Net", "profit", 2),
  { ...wordColumn("Driven by", (s) => s.market.drivers[0]?.name[s.row] ?? ""), text: (s) => s.driversText },
];

// Each filter's first choice, and the word that it goes by for a signal.
const FILTERS = {
  "All markets": (s) => s.market.name,
  "All decisions": (s) => s.fate,
  "Both sides": (s) => s.sideWord,
  "All results": (s) => (s.r > 0 ? "won" : s.r <= 0 ? "lost" : ""),
  "All exits": (s) => s.exit_reason,
};

const isBlank = (value) => value === "" || Number.isNaN(value);

class SignalTable {
  // `onPick` is told the signal of a row that was clicked, and `onFilter` that `filtered` changed.
  constructor(signals, hasMarkets, { onPick, onFilter }) {
    Object.assign(this, { signals, filtered: signals, onPick, onFilter, page: 0 });
    this.allColumns = [timeColumn(signals.some((s) => s.isCopy) ? "Time" : "Signal bar"), ...COLUMNS];
    this.order = { name: this.allColumns[0].name, sign: -1 };
    this.columns = this.allColumns.filter(({ name, value }) => (name === "Market" ? hasMarkets : signals.some((s) => !isBlank(value(s)))));
    this.headers = this.columns.map(({ name, isWords }) =>
      element("th", { scope: "col", className: isWords ? "words" : "" },
        element("button", { type: "button", onclick: () => this.sortBy(name) }, name)));
    document.querySelector("#signals thead tr").append(...this.headers);
    this.selects = Object.entries(FILTERS).map(([all, wordOf]) => {
      const words = [...new Set(signals.map(wordOf))].filter(Boolean).sort();
      const options = [new Option(all, ""), ...words.map((word) => new Option(word, word))];
      return element("select", { ariaLabel: all, hidden: words.length < 2, onchange: () => this.filter() }, ...options);
    });
    byId("filters").prepend(...this.selects);
    byId("previous-page").onclick = () => this.turnTo(this.page - 1);
    byId("next-page").onclick = () => this.turnTo(this.page + 1);
  }

  filter() {
    const tests = Object.values(FILTERS).map((wordOf, at) => [wordOf, this.selects[at].value]).filter(([, word]) => word);
    this.filtered = this.signals.filter((signal) => tests.every(([wordOf, word]) => wordOf(signal) === word));
    this.sort();
    this.onFilter();
  }

  sortBy(name) {
    this.order = { name, sign: this.order.name === name ? -this.order.sign : 1 };
    this.sort();
  }

  // Blanks go last, whichever way it is sorted.
  sort() {
    const { value } = this.allColumns.find(({ name }) => name === this.order.name) ?? this.allColumns[0];
    const keyed = this.filtered.map((signal) => ({ signal, key: value(signal) }));
    const known = keyed.filter(({ key }) => !isBlank(key));
    known.sort((one, other) => this.order.sign * ((one.key > other.key) - (one.key < other.key)));
    this.sorted = known.concat(keyed.filter(({ key }) => isBlank(key))).map(({ signal }) => signal);
    const direction = this.order.sign > 0 ? "ascending" : "descending";
    this.headers.forEach((th, at) => (th.ariaSort = this.columns[at].name === this.order.name ? direction : null));
    this.narrow(this.isListed);
  }

  // List only the sorted signals that pass `isListed`, or with none given all of them.
  narrow(isListed) {
    this.isListed = isListed;
    this.listed = isListed ? this.sorted.filter(isListed) : this.sorted;
    const closed = this.listed.filter((signal) => isKnown(signal.r));
    const total = closed.reduce((sum, signal) => sum + signal.r, 0);
    const shadows = closed.some((signal) => signal.isShadow) ? ", shadow trades included" : "";
    const made = `. Those closed made ${signed(total, 1)} R, or ${signed(total / closed.length, 3)} R each${shadows}`;
    byId("total").textContent = `Signals: ${counted(this.listed.length)}${closed.length ? made : ""}.`;
    this.turnTo(0);
  }

  choose(signal) {
    this.chosen = signal;
    const place = this.listed.indexOf(signal);
    this.turnTo(place < 0 ? this.page : Math.floor(place / ROWS_A_PAGE));
  }

  turnTo(page) {
    const pages = Math.max(1, Math.ceil(this.listed.length / ROWS_A_PAGE));
    this.page = clamp(page, 0, pages - 1);
    const shown = this.listed.slice(this.page * ROWS_A_PAGE, (this.page + 1) * ROWS_A_PAGE);
    document.querySelector("#signals tbody").replaceChildren(...shown.map((signal) => this.rowOf(signal)));
    byId("page").textContent = `${counted(this.page + 1)} of ${counted(pages)}`;
    byId("previous-page").disabled = this.page === 0;
    byId("next-page").disabled = this.page === pages - 1;
  }

  rowOf(signal) {
    const cells = this.columns.map(({ value, text, isWords, isResult, isAlwaysReal }) => {
      const className = isResult ? `${tone(value(signal))} ${signal.isShadow && !isAlwaysReal ? "shadow" : ""}` : isWords ? "words" : "";
      return element("td", { className }, text(signal));
    });
    return element("tr", {
      tabIndex: 0,
      ariaCurrent: signal === this.chosen ? "true" : null,
      onclick: () => this.onPick(signal),
      onkeydown: (event) => event.key === "Enter" && this.onPick(signal),
    }, ...cells);
  }
}
