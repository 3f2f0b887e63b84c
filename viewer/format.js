// Amounts as text, and text as elements.

/**
 * @param {number} ns
 * @param {number} [grain] the smallest difference that must show
 */
export function sayDuration(ns, grain = ns / 100) {
  /** @type {[number, string]} */
  const [unit, name] =
    ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : ns >= 1e3 ? [1e3, "µs"] : [1, "ns"];
  const decimals = unit > 1 ? Math.ceil(Math.log10(unit / Math.max(grain, 1)) - 1e-9) : 0;
  return `${(ns / unit).toFixed(Math.max(decimals, 0))} ${name}`;
}

/** Like the command's figures. @param {number} ns */
export function sayLength(ns) {
  return sayDuration(ns, ns >= 1e9 ? 1e7 : ns >= 1e6 ? 1e5 : 100);
}

/**
 * Seconds on the trace's own clock.
 * @param {string} origin
 * @param {number} ns
 */
export function sayClock(origin, ns) {
  const digits = ((BigInt(origin) + BigInt(Math.round(ns))) / 1000n).toString().padStart(7, "0");
  return `${digits.slice(0, -6)}.${digits.slice(-6)}`;
}

/**
 * Strings become text nodes, so a name from the trace is never markup.
 * @param {string} tag
 * @param {...(Node | string)} children
 */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
