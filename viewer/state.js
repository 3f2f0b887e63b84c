// What is being looked at, and the changes that several kinds of input make to it.
import { byId, clamp } from "./format.js";
import { firstOfBlock, indexAt, lastOfBlock, MERGED, placeAt } from "./intervals.js";
import { foldOf, listedRows, pinnedRows } from "./rows.js";
import { parseSearch } from "./search.js";

/**
 * @typedef {import("./explainer.js").Extent} Extent
 * @typedef {import("./rows.js").Row} Row
 * @typedef {import("./explainer.js").Question & {isRange?: boolean} & Subjects} Selection a range
 *   was dragged or typed. It may have no thread, and so may a selection with another subject.
 * @typedef {Partial<Record<keyof typeof SUBJECTS, number>>} Subjects
 * @typedef {{pane: Pane, index: number, time: number}} Spot a row, by its index, at a time
 *
 * @typedef {object} Pane
 * @property {HTMLElement} scroller
 * @property {HTMLElement} canvas
 * @property {Row[]} rows
 * @property {number} scroll
 * @property {number} drawnScrollTop where the last frame put the scroll bar
 * @property {number} heldScroll is allowed even past the last row, to keep a row under the pointer
 *
 * @typedef {object} View
 * @property {import("./data.js").Trace} trace
 * @property {number} start
 * @property {number} end
 * @property {Pane} pinned
 * @property {Pane} listed
 * @property {string} query
 * @property {?import("./search.js").Search} search
 * @property {import("./data.js").Track[]} pins
 * @property {boolean} foldsAll
 * @property {Set<number>} toggledGroups are folded or, with `foldsAll`, are not
 * @property {?Pick<View, "foldsAll" | "toggledGroups">} foldsBeforeSearch
 * @property {?Selection} selection the answer, the chain's rows, the panel and the cursor follow it
 * @property {?import("./explainer.js").Answer} answer for the selection
 * @property {string} failure why the module gave no answer
 * @property {?Selection} drag the range that is being dragged
 * @property {?Spot} cursor of the keyboard
 * @property {?{x: number, y: number}} pointer in the window, while it is over the tracks
 * @property {?number} flag a time that was gone to
 * @property {string} theme "light", "dark", or "" to follow the system
 * @property {() => void} redraw in the next frame
 * @property {() => void} drawNow
 * @property {() => void} showSelection
 */

export const LABEL_WIDTH = 168;
export const ROW_HEIGHT = 20;
const NARROWEST = 100;

/**
 * What a selection can be about, beside its time. Each is a whole number from 1, or 0 or absent for
 * none, and has here the highest that a trace allows. The address and Back keep all of them.
 * @satisfies {Record<string, (trace: import("./data.js").Trace) => number>}
 */
export const SUBJECTS = {
  thread: (trace) => trace.threads.length - 1,
  endpoint: (trace) => trace.facts.endpoints.length,
  request: (trace) => trace.requests.numbers.at(-1) ?? 0,
  kill: (trace) => trace.facts.kills.length,
  path: (trace) => (trace.path ? 1 : 0),
};

/**
 * @param {import("./data.js").Trace} trace
 * @param {Pick<View, "redraw" | "drawNow" | "showSelection">} callbacks
 * @returns {View}
 */
export function makeView(trace, callbacks) {
  /** @type {(id: string) => Pane} */
  const pane = (id) => ({
    scroller: byId(`${id}-scroller`),
    canvas: byId(id),
    rows: [],
    scroll: 0,
    drawnScrollTop: 0,
    heldScroll: 0,
  });
  return {
    ...{ trace, start: 0, end: 0, pinned: pane("pinned"), listed: pane("tracks") },
    ...{ query: "", search: null, pins: [], foldsAll: false, toggledGroups: new Set() },
    ...{ foldsBeforeSearch: null, selection: null, answer: null, failure: "", drag: null },
    ...{ cursor: null, pointer: null, flag: null, theme: "", ...callbacks },
  };
}

/** Keeps the span inside the trace. @param {View} view @param {number} start @param {number} end */
export function showSpan(view, start, end) {
  const whole = Math.max(view.trace.facts.length, NARROWEST);
  const length = clamp(end - start, NARROWEST, whole);
  view.start = clamp((start + end - length) / 2, 0, whole - length);
  view.end = view.start + length;
  view.redraw();
}

/** @param {View} view @param {Extent} extent */
export function showAround(view, { start, end }) {
  showSpan(view, start - (end - start) / 4, end + (end - start) / 4);
}

/** @param {View} view @param {number} time */
export function centerOn(view, time) {
  const half = (view.end - view.start) / 2;
  showSpan(view, time - half, time + half);
}

/** @param {View} view @param {number} factor above 1 shows more @param {number} pivot a time */
export function zoom(view, factor, pivot) {
  factor = Math.max(factor, NARROWEST / (view.end - view.start));
  showSpan(view, pivot - (pivot - view.start) * factor, pivot + (view.end - pivot) * factor);
}

/** @param {View} view @param {number} widths of the view */
export function pan(view, widths) {
  centerOn(view, (view.start + view.end) / 2 + widths * (view.end - view.start));
}

/** The cursor stays on its row if that is still there. @param {View} view @param {Pane} pane @param {Row[]} rows */
function setRows(view, pane, rows) {
  if (view.cursor?.pane === pane) {
    const index = rows.indexOf(pane.rows[view.cursor.index]);
    view.cursor.index = index < 0 ? Math.min(view.cursor.index, rows.length - 1) : index;
    if (!rows.length) view.cursor = null;
  }
  pane.rows = rows;
  view.redraw();
}

/** To be called after a change to the query or the folds. @param {View} view */
export function relist(view) {
  view.search = parseSearch(view.query, view.trace.facts.texts);
  view.listed.heldScroll = 0;
  setRows(view, view.listed, listedRows(view));
  setRows(view, view.pinned, pinnedRows(view));
}

/** What it finds is unfolded, and the folds return when it ends. @param {View} view @param {string} query */
export function searchFor(view, query) {
  const { foldsAll, toggledGroups } = view;
  if (!view.query) view.foldsBeforeSearch = { foldsAll, toggledGroups };
  Object.assign(
    view,
    query ? { foldsAll: false, toggledGroups: new Set() } : view.foldsBeforeSearch,
  );
  view.query = query;
  view.listed.scroll = 0;
  relist(view);
}

/** @param {View} view @param {import("./data.js").Track[]} pins */
export function setPins(view, pins) {
  view.pins = [...new Set(pins)];
  setRows(view, view.pinned, pinnedRows(view));
}

/** Folds a group or pins a track, or undoes that. @param {View} view @param {Row} row */
export function toggleRow(view, row) {
  const fold = foldOf(view, row);
  if (fold) {
    if (!view.toggledGroups.delete(fold.group)) view.toggledGroups.add(fold.group);
    relist(view);
  } else if (row.kind === "cpu" || row.kind === "thread") {
    const others = view.pins.filter((track) => track !== row);
    setPins(view, others.length < view.pins.length ? others : [...others, row]);
  }
}

/** Asks why, and shows the answer. @param {View} view @param {?Selection} selection */
export function select(view, selection) {
  Object.assign(view, { selection, answer: null, failure: "", cursor: null });
  view.flag = selection?.kill ? selection.end : null;
  try {
    if (selection?.thread) view.answer = view.trace.explainer.answer(selection);
  } catch (error) {
    view.failure = /** @type {Error} */ (error).message;
  }
  view.pinned.scroll = 0;
  setPins(view, view.pins);
  view.showSelection();
}

/** @param {View} view @param {Selection} selection */
export function selectAndShow(view, selection) {
  showAround(view, selection);
  select(view, selection);
  // What made a frame begin late lies before it.
  const start = view.answer?.asked?.start ?? selection.start;
  if (start < selection.start) showAround(view, { start, end: selection.end });
}

/**
 * The interval, merged block or box that the row has at that time or else before it, or else its
 * first. `at` is its place or index, and `thread` is the one whose time it is.
 * @param {View} view
 * @param {Row} row
 * @param {number} time
 * @returns {?(Selection & {at: number})}
 */
export function itemNear({ trace: { intervals, facts } }, row, time) {
  if (row.kind === "group" || row.kind === "remark") return null;
  if (row.kind === "lane" || row.kind === "frequency") {
    const at = indexAt(row.starts, time);
    const start = row.starts[at];
    return row.kind === "lane"
      ? { at, start, end: row.ends[at], thread: row.threads[at] }
      : { at, start, end: row.starts[at + 1] ?? facts.length, thread: 0 };
  }
  if (!row.count) return null;
  const at = firstOfBlock(intervals, placeAt(intervals, row, time));
  const [start, end] = [intervals.starts[at], intervals.starts[lastOfBlock(intervals, at) + 1]];
  const runner = intervals.kinds[at] & MERGED ? 0 : intervals.links[at];
  return { at, start, end, thread: row.kind === "cpu" ? runner : row.index };
}

/** Like itemNear, but only one that holds the time. @param {View} view @param {Row} row @param {number} time */
export function itemAt(view, row, time) {
  const item = itemNear(view, row, time);
  return item && item.start <= time && time < item.end ? item : null;
}

/** Explains what is there; of a wait, the whole. @param {View} view @param {Spot} spot */
export function selectAt(view, { pane, index, time }) {
  const row = pane.rows[index];
  const item = itemAt(view, row, time);
  if (!item?.thread) return;
  const wait = row.kind === "thread" ? view.trace.explainer.waitAt(item.thread, time) : null;
  const { start, end } = wait ?? item;
  select(view, { thread: item.thread, start, end });
}

/** Which of the answer's occurrences is its own wait or frame; -1 if none is. @param {View} view */
export function currentOccurrence({ answer, selection }) {
  const own = answer?.wait ?? selection;
  const isOwn = (/** @type {Extent} */ { start, end }) => start === own?.start && end === own.end;
  return answer?.occurrences.findIndex(isOwn) ?? -1;
}

/** Goes round the occurrences of the selected stall. @param {View} view @param {number} step 1 or -1 */
export function stepOccurrence(view, step) {
  if (!view.selection || !view.answer?.occurrences.length) return;
  const { occurrences } = view.answer;
  const current = currentOccurrence(view);
  const next = current < 0 ? 0 : (current + step + occurrences.length) % occurrences.length;
  selectAndShow(view, { thread: view.selection.thread, ...occurrences[next] });
}
