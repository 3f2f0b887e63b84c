// The tip that describes what is under the pointer or the cursor.
import { detailAt, sayThread, textOf } from "./data.js";
import { byId, clamp, keepOrder, printable, sayClock, sayCount, sayDuration } from "./format.js";
import { CPU_INTERRUPT, CPU_STATES, MERGED, SLEEPING, STATES, timeByState } from "./intervals.js";
import { BOX_LATE, BOX_UNFINISHED } from "./lanes.js";
import { xOf } from "./painter.js";
import { sayStep, stepAt } from "./path.js";
import { foldOf, titleOf } from "./rows.js";
import { itemAt, LABEL_WIDTH, ROW_HEIGHT } from "./state.js";
import { timeAtX, timeWidth } from "./tracks.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./data.js").Track} Track
 * @typedef {NonNullable<ReturnType<typeof itemAt>>} Item
 */

const MOST_FRAMES = 16;
const WAKER_IS_THREAD = 1;
const WAKERS = ["", "", "a timer", "a disk", "an interrupt"];

/**
 * The row and the time at a point of the window.
 * @param {View} view
 * @param {{x: number, y: number}} point
 * @returns {?(import("./state.js").Spot & {isOnTitle: boolean})}
 */
export function spotAt(view, { x, y }) {
  for (const pane of [view.pinned, view.listed]) {
    const { top, bottom, left } = pane.canvas.getBoundingClientRect();
    const index = Math.floor((y - top + pane.scroll) / ROW_HEIGHT);
    if (y >= top && y < bottom && index < pane.rows.length)
      return { pane, index, time: timeAtX(view, x), isOnTitle: x - left < LABEL_WIDTH };
  }
  return null;
}

/** @param {View} view @param {Track} track */
function sayTrack({ trace }, track) {
  return track.kind === "cpu" ? titleOf(trace, track) : sayThread(trace, track.index);
}

/** @param {View} view @param {Track} track @param {Item} block */
function describeBlock(view, track, { start, end }) {
  const names = track.kind === "cpu" ? CPU_STATES : STATES;
  const parts = timeByState(view.trace.intervals, track, start, end).flatMap((ns, state) =>
    ns ? [`${names[state]} ${sayDuration(ns)}`] : [],
  );
  return [`${sayTrack(view, track)}: many short intervals, merged`, `in all: ${parts.join(", ")}`];
}

/** @param {View} view @param {Track} track @param {Item} interval @param {number} time */
function describeThread({ trace }, track, { at, start, end }, time) {
  const [kind, link] = [trace.intervals.kinds[at], trace.intervals.links[at]];
  const [state, wakerKind] = [kind & 7, (kind >> 3) & 7];
  const waker =
    wakerKind === WAKER_IS_THREAD
      ? sayThread(trace, link >> 1) + (link & 1 ? ", inferred" : "")
      : WAKERS[wakerKind];
  const cpu = state < SLEEPING && link ? ` on CPU ${link - 1}` : "";
  const wait = trace.explainer.waitAt(track.index, time);
  const isOther = wait && (wait.start !== start || wait.end !== end);
  const whole = isOther ? ` (a wait of ${sayDuration(wait.end - wait.start)})` : "";
  const { reason, call, object, stack } = detailAt(trace, at);
  const frames = stack ? trace.facts.texts[stack - 1].split("\n") : [];
  return [
    `${sayThread(trace, track.index)}: ${STATES[state]}${cpu}`,
    wait && `why${whole}: ${keepOrder(wait.sentence)}`,
    state >= SLEEPING && waker && `woken by ${waker}`,
    (call || reason) && `in ${textOf(trace, call || reason)}`,
    object && `on ${textOf(trace, object)}`,
    ...frames.slice(0, MOST_FRAMES).map((frame) => `    ${printable(frame)}`),
    frames.length > MOST_FRAMES && `    ${sayCount(frames.length - MOST_FRAMES, "more frame")}`,
  ].filter(Boolean);
}

/** A title, and then further lines. @param {View} view @param {import("./rows.js").Row} row @param {Item} item @param {number} time */
function describeItem(view, row, item, time) {
  const { trace } = view;
  if (row.kind === "group" || row.kind === "remark") return [];
  if (row.kind === "frequency") return [`${Math.round(row.khz[item.at] / 1e3)} MHz`];
  if (row.kind === "lane") {
    const remark = { [BOX_LATE]: ", late", [BOX_UNFINISHED]: ", whose end is not in the trace" };
    const title = textOf(trace, row.labels[item.at]) + (remark[row.looks[item.at]] ?? "");
    const step = stepAt(trace, item);
    return [title, ...(step ? sayStep(step) : [])];
  }
  const kind = trace.intervals.kinds[item.at];
  if (kind & MERGED) return describeBlock(view, row, item);
  if (row.kind === "thread") return describeThread(view, row, item, time);
  const runner = `${(kind & 7) === CPU_INTERRUPT ? " on" : ""} ${sayThread(trace, item.thread)}`;
  return [`${sayTrack(view, row)}: ${CPU_STATES[kind & 7]}${item.thread ? runner : ""}`];
}

/** @param {View} view @param {import("./state.js").Spot & {isOnTitle?: boolean}} spot */
function describeSpot(view, { pane, index, time, isOnTitle }) {
  const row = pane.rows[index];
  if (isOnTitle && (row.kind === "cpu" || row.kind === "thread"))
    return [
      sayTrack(view, row),
      view.pins.includes(row) ? "A click unpins it." : "A click pins it.",
    ];
  if (isOnTitle && row.kind === "lane" && row.owner) {
    const fold = foldOf(view, row);
    const click = fold ? [`A click ${fold.folded ? "unfolds" : "folds"} its rows.`] : [];
    return [`${row.title || "nested"}: ${sayThread(view.trace, row.owner)}`, ...click];
  }
  const item = isOnTitle ? null : itemAt(view, row, time);
  if (!item) return view.pointer ? [] : [titleOf(view.trace, row)].filter(Boolean);
  const [title, ...rest] = describeItem(view, row, item, time);
  const start = sayClock(view.trace.origin, item.start);
  return [title, `${sayDuration(item.end - item.start)} from ${start}`, ...rest];
}

/** @param {View} view @param {import("./state.js").Spot} spot */
function pointOf(view, { pane, index, time }) {
  const { left, top } = pane.canvas.getBoundingClientRect();
  const width = timeWidth(view);
  const x = left + LABEL_WIDTH + clamp(xOf({ view, width }, time), 0, width);
  return { x, y: top + (index + 0.5) * ROW_HEIGHT - pane.scroll };
}

/** @param {View} view */
export function showTip(view) {
  const tip = byId("tip");
  const spot = view.pointer ? spotAt(view, view.pointer) : view.cursor;
  const text = spot && !view.drag ? describeSpot(view, spot).join("\n") : "";
  if (tip.textContent !== text) tip.textContent = text;
  tip.hidden = !text;
  if (!spot || !text) return;
  const { x, y } = view.pointer ?? pointOf(view, spot);
  const fitsBelow = y + 22 + tip.offsetHeight < innerHeight;
  tip.style.left = `${clamp(x + 14, 0, innerWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${Math.max(fitsBelow ? y + 14 : y - 14 - tip.offsetHeight, 0)}px`;
}
