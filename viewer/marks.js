// Draws over the tracks: the selection, its cause and wake-ups, kills, and the cursor. Each mark has
// a rim in the page's colour, so that it shows on every colour of both themes.
import { clamp } from "./format.js";
import { BAR, xOf } from "./painter.js";
import { itemAt, LABEL_WIDTH, ROW_HEIGHT } from "./state.js";

/**
 * @typedef {object} Overlay
 * @property {import("./state.js").View} view
 * @property {import("./palette.js").Palette} palette
 * @property {CanvasRenderingContext2D} context
 * @property {import("./state.js").Pane} pane
 * @property {number} width without the rows' titles
 * @property {number} height
 */

/** @param {Overlay} overlay @param {number} time */
function markX(overlay, time) {
  return LABEL_WIDTH + Math.round(clamp(xOf(overlay, time), -20, overlay.width + 20));
}

/** The middle of a row. @param {Overlay} overlay @param {number} index */
function markY({ pane }, index) {
  return (index + 0.5) * ROW_HEIGHT - Math.round(pane.scroll);
}

/** The same for a thread; NaN, which draws nothing, if it has no row near. @param {Overlay} overlay @param {number} thread */
function threadY(overlay, thread) {
  const { pane, view, height } = overlay;
  const first = pane === view.pinned ? 0 : Math.floor(pane.scroll / ROW_HEIGHT);
  const near = pane.rows.slice(first, Math.ceil((pane.scroll + height) / ROW_HEIGHT) + 40);
  const index = near.indexOf(view.trace.threads[thread]);
  return index < 0 ? NaN : markY(overlay, first + index);
}

/** @param {Overlay} overlay @param {string} path as in SVG @param {string} color of style.css */
function strokeWithRim({ context, palette }, path, color, isFilled = false) {
  const shape = new Path2D(path);
  context.lineJoin = "round";
  context.lineWidth = 5;
  context.strokeStyle = palette.css("page");
  context.stroke(shape);
  context.lineWidth = 2;
  context.strokeStyle = context.fillStyle = palette.css(color);
  context.stroke(shape);
  if (isFilled) context.fill(shape);
}

/** @type {(overlay: Overlay, extent: import("./explainer.js").Extent, y: number, color: string) => void} */
function outline(overlay, { start, end }, y, color) {
  const [left, right] = [markX(overlay, start), markX(overlay, end)];
  if (!isNaN(y))
    strokeWithRim(overlay, `M${left} ${y - BAR / 2 - 1}H${right}v${BAR + 2}H${left}z`, color);
}

/** @param {Overlay} overlay @param {import("./explainer.js").Answer} answer */
function markAnswer(overlay, { cause, wakes }) {
  const y = threadY(overlay, cause.thread);
  for (const part of cause.parts) outline(overlay, part, y, "accent");
  if (overlay.pane !== overlay.view.pinned) return;
  for (const { time, from, to } of wakes) {
    const [x, tail, head] = [markX(overlay, time), threadY(overlay, from), threadY(overlay, to)];
    const way = Math.sign(head - tail);
    if (!way) continue;
    const arrow = `M${x} ${tail}V${head - 14 * way}m-4 0h8l-4 ${7 * way}z`;
    strokeWithRim(overlay, `${arrow}M${x - 2} ${tail}a2 2 0 1 0 0 -0.1`, "accent", true);
  }
}

/** Pales the time outside it. @param {Overlay} overlay @param {import("./state.js").Selection} selection */
function markSelection(overlay, selection) {
  const { context, palette, height } = overlay;
  const [left, right] = [markX(overlay, selection.start), markX(overlay, selection.end)];
  context.fillStyle = `${palette.css("page")}70`;
  context.fillRect(0, 0, left, height);
  context.fillRect(right, 0, overlay.width + 20, height);
  context.fillStyle = palette.css("faint");
  for (const x of [left, right]) context.fillRect(x, 0, 1, height);
  outline(overlay, selection, threadY(overlay, selection.thread), "ink");
}

/** @param {Overlay} overlay */
export function drawMarks(overlay) {
  const { view, pane, height } = overlay;
  const selection = view.drag ?? view.selection;
  if (selection) markSelection(overlay, selection);
  if (view.answer && !view.drag) markAnswer(overlay, view.answer);
  for (const { time, thread } of view.trace.facts.kills) {
    const [x, y] = [markX(overlay, time), threadY(overlay, thread)];
    if (!isNaN(y)) strokeWithRim(overlay, `M${x - 5} ${y - 5}l10 10m0 -10l-10 10`, "accent");
  }
  if (view.flag !== null)
    strokeWithRim(overlay, `M${markX(overlay, view.flag)} 0v${height}`, "ink");
  if (view.cursor?.pane === pane) {
    const { index, time } = view.cursor;
    const item = itemAt(view, pane.rows[index], time) ?? { start: time, end: time };
    outline(overlay, item, markY(overlay, index), "focus");
  }
}
