// The keys, and the two text boxes.
import { chooseFoundLabel } from "./endpoint_list.js";
import { byId, clamp, parseClock, sayClock } from "./format.js";
import { indexAt } from "./intervals.js";
import {
  centerOn,
  itemNear,
  pan,
  ROW_HEIGHT,
  searchFor,
  select,
  selectAndShow,
  selectAt,
  showAround,
  showSpan,
  stepOccurrence,
  toggleRow,
  zoom,
} from "./state.js";
import { refillSums } from "./sums.js";
import { timeAtX } from "./tracks.js";

/** @typedef {import("./state.js").View} View */

/** @param {import("./state.js").Spot} spot */
function scrollToRow({ pane, index }) {
  const top = index * ROW_HEIGHT;
  pane.scroll = clamp(pane.scroll, top + ROW_HEIGHT - pane.canvas.clientHeight, top);
}

/** On the selection's wait, or else in the first row shown. @param {View} view */
function newCursor({ trace, selection, answer, flag, start, end, pinned, listed }) {
  const chosen = selection && Math.max(selection.start, answer?.wait?.start ?? 0, 0);
  const time = flag ?? chosen ?? Math.round((start + end) / 2);
  for (const pane of selection?.thread ? [pinned, listed] : []) {
    const index = pane.rows.indexOf(trace.threads[selection?.thread ?? 0]);
    if (index >= 0) return { pane, index, time };
  }
  const pane = pinned.rows.length ? pinned : listed;
  return { pane, index: Math.min(Math.ceil(pane.scroll / ROW_HEIGHT), pane.rows.length - 1), time };
}

/** Makes one if there is none. @param {View} view */
function cursorOf(view) {
  view.pointer = null;
  if (!view.cursor) scrollToRow((view.cursor = newCursor(view)));
  return view.cursor;
}

/** The cursor stays, unless its row goes with the old selection. @param {View} view */
function selectAtCursor(view) {
  const { pane, index, time } = cursorOf(view);
  const row = pane.rows[index];
  selectAt(view, { pane, index, time });
  if (!pane.rows.includes(row)) return;
  view.cursor = { pane, index: pane.rows.indexOf(row), time };
  view.drawNow(); // The panes' sizes follow the selection.
  scrollToRow(view.cursor);
}

/** What is typed next replaces its text. @param {string} id */
function enterBox(id) {
  const box = /** @type {HTMLInputElement} */ (byId(id));
  box.focus();
  box.select();
}

/** The two panes count as one list. @param {View} view @param {number} step in rows */
function moveRow(view, step) {
  const isNew = !view.cursor;
  const cursor = cursorOf(view);
  const above = view.pinned.rows.length;
  const from = cursor.index + (cursor.pane === view.listed ? above : 0);
  const to = clamp(from + (isNew ? 0 : step), 0, above + view.listed.rows.length - 1);
  cursor.pane = to < above ? view.pinned : view.listed;
  cursor.index = to < above ? to : to - above;
  scrollToRow(cursor);
}

/** @param {View} view @param {number} step to the next or previous interval; infinite for the last or first */
function moveItem(view, step) {
  const cursor = cursorOf(view);
  const row = cursor.pane.rows[cursor.index];
  const here = itemNear(view, row, cursor.time);
  if (!here) return;
  const next = row.kind === "lane" ? row.starts[indexAt(row.starts, cursor.time) + 1] : here.end;
  const forwards = cursor.time < here.start ? here.start : (next ?? here.start);
  const backwards = cursor.time < here.end ? here.start - 1 : here.start;
  const time = Number.isFinite(step) ? (step > 0 ? forwards : backwards) : step;
  const item = itemNear(view, row, time) ?? here;
  cursor.time = Math.max(item.start, 0);
  if (item.end <= view.start || item.start >= view.end) centerOn(view, cursor.time);
}

/** @param {View} view */
function keyActions(view) {
  const pivot = () =>
    view.pointer
      ? timeAtX(view, view.pointer.x)
      : clamp(view.cursor?.time ?? (view.start + view.end) / 2, view.start, view.end);
  const rowsShown = () => Math.max(Math.floor(view.listed.canvas.clientHeight / ROW_HEIGHT) - 1, 1);
  const [zoomIn, zoomOut] = [0.8, 1.25].map((factor) => () => zoom(view, factor, pivot()));
  const toggle = () => view.cursor && toggleRow(view, view.cursor.pane.rows[view.cursor.index]);
  /** @type {Record<string, (way: number) => void>} `way` is -1 with Shift */
  const actions = {
    ...{ w: zoomIn, "+": zoomIn, "=": zoomIn, s: zoomOut, "-": zoomOut },
    a: () => pan(view, -0.1),
    d: () => pan(view, 0.1),
    f: () => view.selection && showAround(view, view.selection),
    n: (way) => stepOccurrence(view, way),
    p: toggle,
    g: () => enterBox("time"),
    "/": () => enterBox("search"),
    ArrowUp: () => moveRow(view, -1),
    ArrowDown: () => moveRow(view, 1),
    PageUp: () => moveRow(view, -rowsShown()),
    PageDown: () => moveRow(view, rowsShown()),
    ArrowLeft: (way) => (way < 0 ? pan(view, -0.1) : moveItem(view, -1)),
    ArrowRight: (way) => (way < 0 ? pan(view, 0.1) : moveItem(view, 1)),
    Home: () => moveItem(view, -Infinity),
    End: () => moveItem(view, Infinity),
    Enter() {
      const isAimless = !view.cursor && !view.selection?.thread;
      const { pane, index } = cursorOf(view);
      if (isAimless) return; // The new cursor first shows what Enter would act on.
      if (pane.rows[index].kind === "group") toggle();
      else selectAtCursor(view);
    },
    Escape: () => select(view, null),
  };
  return actions;
}

/** What the key types or, if that is no Latin letter, the letter in its place. @param {KeyboardEvent} event */
function keyName({ key, code }) {
  if (key.length > 1) return key;
  return (key > "\x7f" && code.startsWith("Key") ? code.slice(3) : key).toLowerCase();
}

/**
 * If the search finds markers and no thread's name, selects the longest, and rather one that is in
 * view. The scale stays.
 * @param {View} view
 */
function selectLongestMatch(view) {
  const { search, trace } = view;
  if (!search || trace.facts.threadNames.some(search.matchesText)) return;
  const isInView = (/** @type {number} */ start, /** @type {number} */ end) =>
    start < view.end && end > view.start;
  let longest = { thread: 0, start: 0, end: 0 };
  let topRank = 0;
  for (const { starts, ends, labels, threads } of [...trace.lanes.values()].flat())
    labels.forEach((label, box) => {
      const [start, end] = [starts[box], ends[box]];
      const rank = end - start + (isInView(start, end) ? trace.facts.traceLength : 0);
      if (rank <= topRank || start === end || !search.matchesText(label)) return;
      topRank = rank;
      longest = { thread: threads[box], start, end };
    });
  if (!longest.thread) return;
  if (!isInView(longest.start, longest.end)) centerOn(view, (longest.start + longest.end) / 2);
  select(view, longest);
}

/** Goes to a time, or selects "A,B". Returns whether the text is one of these. @param {View} view @param {string} text */
function goToTime(view, text) {
  const { origin, facts } = view.trace;
  const times = text.split(",").map((part) => parseClock(origin, part));
  const [start, end] = times.map((time) => clamp(time, 0, facts.length));
  // A time that was cut to microseconds may lie just before the window.
  if (times.length === 1 && Math.abs(start - times[0]) < 1000) {
    view.flag = start;
    view.cursor = null;
    const half = Math.min(view.end - view.start, facts.length / 10) / 2;
    showSpan(view, start - half, start + half);
    return true;
  }
  if (times.length !== 2 || !(start < end)) return false;
  selectAndShow(view, { thread: view.selection?.thread ?? 0, start, end, isRange: true });
  return true;
}

/** @param {View} view */
function listenToBoxes(view) {
  const [search, time] = /** @type {HTMLInputElement[]} */ (["search", "time"].map(byId));
  const { origin, facts } = view.trace;
  search.oninput = () => {
    searchFor(view, search.value);
    refillSums(view);
  };
  search.onkeydown = ({ key }) => {
    if (key !== "Enter" || chooseFoundLabel(view)) return;
    selectLongestMatch(view);
    byId("timeline").focus();
  };
  time.oninput = () => time.setCustomValidity("");
  time.onkeydown = ({ key }) => {
    if (key === "Escape" || (key === "Enter" && goToTime(view, time.value)))
      return byId("timeline").focus();
    if (key !== "Enter") return;
    const [first, last] = [0, facts.length].map((ns) => sayClock(origin, ns));
    time.setCustomValidity(`Give a time from ${first} to ${last}, or two with a comma between.`);
    time.reportValidity();
  };
}

/** @param {View} view */
export function listenToKeys(view) {
  const actions = keyActions(view);
  listenToBoxes(view);
  onkeydown = (event) => {
    const name = keyName(event);
    const target = /** @type {HTMLElement} */ (event.target);
    // Some layouts need AltGr, which Windows reports as Ctrl and Alt.
    const isShortcut = event.metaKey || event.ctrlKey !== event.altKey;
    // The list and the panel keep the keys that scroll them and press their buttons.
    const isForTracks =
      name.length === 1 || name === "Escape" || target.matches("body, #timeline, #timeline *");
    if (target.matches("input") || isShortcut || !isForTracks || !Object.hasOwn(actions, name))
      return;
    event.preventDefault();
    // Each N is a step in the history, and browsers refuse many of those in a short time.
    if (name === "n" && event.repeat) return;
    actions[name](event.shiftKey ? -1 : 1);
    view.redraw();
  };
}
