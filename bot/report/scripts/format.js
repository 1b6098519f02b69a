// Turns values into text, and text into elements. Nothing here reads text as markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Times are the broker's, so the reader's time zone must play no part.
const minute = (seconds) => (isKnown(seconds) ? new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ") : "");
const counted = (count) => count.toLocaleString("en-US");
const rough = (value) => value.toLocaleString("en-US", { maximumFractionDigits: Math.abs(value) < 1 ? 3 : 2 });
const fixed = (value, digits) => (isKnown(value) ? value.toFixed(digits) : "");

function signed(value, digits) {
  if (!isKnown(value)) return "";
  const [whole, fraction] = Math.abs(value).toFixed(digits).split(".");
  return `${value < 0 ? "-" : "+"}${counted(Number(whole))}.${fraction}`;
}

const tone = (value) => (value > 0 ? "good" : value < 0 ? "bad" : "");
