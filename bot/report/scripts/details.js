// The chosen signal in words: why the filter kept or refused it, and how its trade went.

// A table of the lines that have a value. Each line is a name, a value, and a remark under it.
function facts(lines) {
  const rows = lines.filter(([, value]) => value).map(([name, value, remark, className = ""]) =>
    element("tr", {},
      element("th", { scope: "row" }, name),
      element("td", { className }, value, remark ? element("small", {}, remark) : "")));
  return element("table", {}, element("tbody", {}, ...rows));
}

function decisionParts(signal) {
  const { fate, why, detail, look, drivers } = signal;
  const needsReason = why && ["passed, not traded", "not judged"].includes(fate);
  const parts = [
    element("p", {}, element("b", {}, look.meaning)),
    needsReason ? element("p", {}, `Reason: ${why}${detail ? ` (${detail})` : ""}.`) : "",
  ];
  if (!isKnown(signal.score)) return parts;
  const unit = signal.market.learns_r ? "R" : "points of probability";
  return [
    ...parts,
    facts([
      [scoreName(signal.market), signal.scoreText(signal.score)],
      ["Threshold", signal.scoreText(signal.threshold) || "filter off"],
    ]),
    element("h4", {}, `Driven by, in ${unit}`),
    drivers?.length
      ? facts(drivers.map(({ name, effect }) => [name, signal.effectText(effect), "", tone(effect)]))
      : element("p", {}, signal.driversText),
  ];
}

function tradeParts(signal) {
  if (!signal.hasTrade && !isKnown(signal.r)) return [];
  const { moves } = signal;
  const exit = signal.price(signal.exit_price);
  const steps = facts(moves.map(({ time, stop, why }) => [minute(time), signal.price(stop), why]));
  return [
    element("h4", {}, signal.isShadow ? "Had it been traded" : "The trade"),
    facts([
      ["Entry", signal.price(signal.entry_price), minute(signal.entry_time)],
      ["Stop", signal.price(signal.stop) + (moves.length ? ` → ${signal.price(moves.at(-1).stop)}` : "")],
      ["Target", signal.price(signal.target)],
      ["Exit", exit && (signal.is_exit_inferred ? `about ${exit}` : exit), minute(signal.exit_time)],
      ["Ended", signal.exit_reason === "open" ? "still open" : signal.exit_reason],
      ["Lots", isKnown(signal.lots) && String(signal.lots)],
      ["Result", isKnown(signal.r) && `${signed(signal.r, 2)} R`, signed(signal.profit, 2), tone(signal.r)],
      ["Program's result", isKnown(signal.program_r) && `${signed(signal.program_r, 2)} R`, "", tone(signal.program_r)],
      ["Its worst moment", isKnown(signal.worst_r) && `${signed(signal.worst_r, 2)} R`],
      ["Shadow trade", isKnown(signal.shadow_r) && `${signed(signal.shadow_r, 2)} R`],
    ]),
    moves.length ? element("details", {}, element("summary", {}, `Moves of the stop: ${counted(moves.length)}`), steps) : "",
  ];
}

function showDetails(signal, hasBars) {
  const source = signal.isCopy
    ? `The program's #${signal.program_position}, ${minute(signal.time)}${hasBars ? "" : ". Its bars are no longer kept"}`
    : `Signal bar ${minute(signal.bar_time)}${hasBars ? "" : ", which is no longer kept"}`;
  byId("trade").replaceChildren(
    element("h3", {}, `${signal.side > 0 ? "Buy" : "Sell"} ${signal.market.name}`),
    element("p", { className: "quiet" }, source),
    ...decisionParts(signal),
    ...tradeParts(signal),
  );
}
