// What is being looked at, and how the address keeps that.

/**
 * @typedef {import("./data.js").Trace} Trace
 * @typedef {import("./data.js").Track} Track
 * @typedef {{heading: string, track?: undefined} | {heading?: undefined, track: Track}} Row
 *
 * @typedef {object} View
 * @property {Trace} trace
 * @property {number} start
 * @property {number} end
 * @property {number} scroll in pixels
 * @property {string} search
 * @property {number} stall its place in the list, or -1
 * @property {?[number, number]} range what was dragged over
 * @property {string} theme "light", "dark", or "" to follow the system
 * @property {Row[]} rows
 */

export const LABEL_WIDTH = 176;
export const RULER_HEIGHT = 22;
export const ROW_HEIGHT = 20;
const NARROWEST = 100;

/**
 * Keeps the span inside the trace.
 * @param {View} view
 * @param {number} start
 * @param {number} end
 */
export function showSpan(view, start, end) {
  const whole = Math.max(view.trace.facts.length, NARROWEST);
  const length = Math.min(Math.max(end - start, NARROWEST), whole);
  view.start = Math.min(Math.max(start, 0), whole - length);
  view.end = view.start + length;
}

/** The tracks that take part in the chosen stall. @param {View} view */
function stallTracks({ trace, stall: place }) {
  const stall = trace.facts.stalls[place];
  if (!stall) return [];
  const places = [stall.thread, ...stall.wakes.map((wake) => wake.from).reverse(), stall.by];
  return [
    ...new Set([...places.map((at) => trace.threads[at - 1]), trace.cpus[stall.cause.cpu]]),
  ].filter(Boolean);
}

/** @param {View} view */
export function arrangeRows(view) {
  const words = view.search.toLowerCase();
  const matches = (/** @type {Track} */ track) =>
    track.tid === words || `${track.name}\n${track.group}`.toLowerCase().includes(words);
  const pinned = stallTracks(view); // with a gap after each, for the arrows
  view.rows = pinned.length
    ? [{ heading: "This stall" }, ...pinned.flatMap((track) => [{ track }, { heading: "" }])]
    : [];
  let group = "";
  for (const track of [...view.trace.cpus, ...view.trace.threads].filter(matches)) {
    if (track.group !== group) view.rows.push({ heading: (group = track.group) });
    view.rows.push({ track });
  }
  if (!group) view.rows.push({ heading: "No thread matches" });
}

/** @param {View} view */
export function writeAddress(view) {
  const fields = {
    from: Math.round(view.start),
    to: Math.round(view.end),
    scroll: Math.round(view.scroll) || "",
    stall: view.stall + 1 || "",
    range: view.range?.map(Math.round).join("-") ?? "",
    find: view.search,
    theme: view.theme,
  };
  const pairs = Object.entries(fields).filter(([, value]) => value !== "");
  history.replaceState(
    null,
    "",
    `#${new URLSearchParams(pairs.map(([key, value]) => [key, `${value}`]))}`,
  );
}

/** @param {Trace} trace @returns {View} */
export function readAddress(trace) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const number = (/** @type {string} */ key) =>
    Number.isFinite(Number(fields.get(key))) ? Number(fields.get(key)) : 0;
  const [low, high] = (fields.get("range") ?? "").split("-").map(Number);
  /** @type {View} */
  const view = {
    trace,
    start: 0,
    end: 0,
    scroll: number("scroll"),
    search: fields.get("find") ?? "",
    stall: number("stall") - 1,
    range: high > low ? [low, high] : null,
    theme: fields.get("theme") ?? "",
    rows: [],
  };
  showSpan(view, number("from"), number("to") || trace.facts.length);
  arrangeRows(view);
  return view;
}
