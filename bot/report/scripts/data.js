"use strict";
// Reads what packing.py wrote.

async function unpack(packed) {
  const letters = atob(packed);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return withColumns(await new Response(stream).json());
}

function withColumns(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(withColumns);
  if (value.codes) return value.codes.map((code) => value.words[code]);
  if (value.steps) return addedUp(value);
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, withColumns(part)]));
}

function addedUp({ steps, digits }) {
  const column = new Float64Array(steps.length);
  const scale = 10 ** digits;
  for (let at = 0, total = 0; at < steps.length; at++) {
    column[at] = steps[at] === null ? NaN : (total += steps[at]) / scale;
  }
  return column;
}

// The number of values in a sorted column that are no greater than `value`.
function countUpTo(column, value) {
  let [low, high] = [0, column.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (column[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

// The places of the lowest and the highest value from `start` up to `end`, passing over NaN.
function extremes(column, start, end) {
  let [lowest, highest] = [start, start];
  for (let at = start; at < end; at++) {
    if (column[at] < column[lowest] || Number.isNaN(column[lowest])) lowest = at;
    if (column[at] > column[highest] || Number.isNaN(column[highest])) highest = at;
  }
  return [lowest, highest];
}

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const isKnown = (value) => !Number.isNaN(value);
