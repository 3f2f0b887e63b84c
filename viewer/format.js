// Amounts and names as text, and text as elements.

/**
 * @param {number} ns
 * @param {number} [decimals] by default, as many as the command shows
 */
export function sayDuration(ns, decimals) {
  if (ns < 1e3) return `${Math.round(ns)} ns`;
  if (ns < 999950) return `${(ns / 1e3).toFixed(decimals ?? 1)} us`;
  if (ns < 999950e3) return `${(ns / 1e6).toFixed(decimals ?? 1)} ms`;
  return `${(ns / 1e9).toFixed(decimals ?? 2)} s`;
}

/**
 * Seconds on the trace's own clock, cut and not rounded, as the command prints them.
 * @param {bigint} origin
 * @param {number} ns since the origin
 */
export function sayClock(origin, ns, decimals = 6) {
  const digits = `${origin + BigInt(Math.round(ns))}`.padStart(10, "0");
  return `${digits.slice(0, -9)}.${digits.slice(-9).slice(0, decimals)}`.replace(/\.$/, "");
}

/**
 * The reverse of sayClock; NaN for other text.
 * @param {bigint} origin
 * @param {string} text
 */
export function parseClock(origin, text) {
  const parts = /^(\d+)(?:\.(\d*))?$/.exec(text.trim());
  if (!parts) return NaN;
  return Number(BigInt(parts[1] + (parts[2] ?? "").padEnd(9, "0").slice(0, 9)) - origin);
}

/** "1 CPU", "2,934 switches". @param {number} count @param {string} noun */
export function sayCount(count, noun) {
  const ending = count === 1 ? "" : noun.endsWith("ch") ? "es" : "s";
  return `${count.toLocaleString("en")} ${noun}${ending}`;
}

const CONTROLS = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc]+/gu;

/** A control character as the command writes it. @param {string} character */
function escapeControl(character) {
  const digits = character.charCodeAt(0).toString(16);
  return digits.length > 2 ? `\\u${digits}` : `\\x${digits.padStart(2, "0")}`;
}

/** Keeps right-to-left letters from drawing in the numbers after them. @param {string} text */
export function keepOrder(text) {
  return text.replace(RIGHT_TO_LEFT, "$&\u200e");
}

/** A name from the trace, made unable to affect the text around it. @param {string} name */
export function printable(name) {
  return keepOrder(name.replace(CONTROLS, escapeControl));
}

/** One word for a POSIX shell. @param {string} word */
export function shellWord(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * Strings become text nodes, so a name from the trace is never markup.
 * @param {string} selector a tag, and perhaps a class, as in "p.faint"
 * @param {...(Node | string)} children
 */
export function element(selector, ...children) {
  const [tag, className] = selector.split(".");
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {() => void} onclick @param {...(Node | string)} children */
export function button(onclick, ...children) {
  return Object.assign(element("button", ...children), { onclick });
}

/**
 * Appends the first `step` items, and a button "N more" that appends further ones.
 * @template Item
 * @param {HTMLElement} parent
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} show
 * @param {number} step
 * @param {(more: HTMLElement) => HTMLElement} wrap makes the button fit among the items
 */
export function appendSome(parent, items, show, step, wrap) {
  parent.append(...items.slice(0, step).map(show));
  if (items.length <= step) return;
  const extend = () => {
    more.remove();
    appendSome(parent, items.slice(step), show, step * 2, wrap);
  };
  const more = wrap(button(extend, `${(items.length - step).toLocaleString("en")} more`));
  more.classList.add("more");
  parent.append(more);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(Math.min(value, high), low);
}
