// Draws the two panes of rows, and the ruler above them.
import { nameOf } from "./data.js";
import { byId, clamp, sayClock, sayCount, sayDuration } from "./format.js";
import { drawMarks } from "./marks.js";
import { paintRow, xOf } from "./painter.js";
import { contextOf, fitted } from "./palette.js";
import { foldOf, titleOf } from "./rows.js";
import { LABEL_WIDTH, ROW_HEIGHT } from "./state.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./state.js").Pane} Pane
 * @typedef {import("./palette.js").Palette} Palette
 */

/** Browsers cannot scroll much further, so past this the scroll bar moves faster than the rows. */
const TALLEST_SCROLL = 8e6;
/** @type {Map<Pane, {layer: HTMLCanvasElement, image: ImageData}>} */
const layers = new Map();

/** The width in which time is drawn. @param {View} view */
export function timeWidth(view) {
  return Math.max(view.listed.canvas.clientWidth - LABEL_WIDTH, 1);
}

/** The time at an x of the window, kept within the view. @param {View} view @param {number} x */
export function timeAtX(view, x) {
  const left = view.listed.canvas.getBoundingClientRect().left + LABEL_WIDTH;
  const fraction = clamp((x - left) / timeWidth(view), 0, 1);
  return Math.round(view.start + fraction * (view.end - view.start));
}

/** How far the rows can move, and how far the scroll bar. @param {Pane} pane */
function scrollRanges({ rows, canvas, heldScroll }) {
  const hidden = Math.max(rows.length * ROW_HEIGHT - canvas.clientHeight, heldScroll);
  return { hidden, bar: Math.min(hidden, TALLEST_SCROLL) };
}

/** Follows the scroll bar, unless that only followed `scroll`, which may have changed since. @param {Pane} pane */
export function readScrollBar(pane) {
  const { hidden, bar } = scrollRanges(pane);
  if (bar && pane.scroller.scrollTop !== pane.drawnScrollTop)
    pane.scroll = (pane.scroller.scrollTop * hidden) / bar;
}

/** @param {Pane} pane */
function setScrollBar(pane) {
  const { hidden, bar } = scrollRanges(pane);
  /** @type {HTMLElement} */ (pane.canvas.nextElementSibling).style.height = `${bar}px`;
  pane.scroll = clamp(pane.scroll, 0, hidden);
  pane.scroller.scrollTop = bar && (pane.scroll * bar) / hidden;
  pane.drawnScrollTop = pane.scroller.scrollTop;
}

/** For a thread's rows: its name, and its id or what the row holds. @param {import("./data.js").Trace} trace @param {import("./rows.js").Row} row */
function nameAndAside(trace, row) {
  if (row.kind === "thread") return [nameOf(trace, row.index), trace.facts.tids[row.index]];
  if (row.kind !== "lane" || !row.owner || !row.title) return null;
  return [nameOf(trace, row.owner), row.title.split(" ")[0]];
}

/** @param {import("./marks.js").Overlay} overlay @param {import("./rows.js").Row} row @param {number} top */
function drawTitle({ view, context, palette, width }, row, top) {
  const middle = top + ROW_HEIGHT / 2;
  const title = titleOf(view.trace, row);
  if (row.kind === "group") {
    context.fillStyle = palette.css("panel");
    context.fillRect(0, top + 1, LABEL_WIDTH + width, ROW_HEIGHT - 2);
    context.fillStyle = palette.css("ink");
    const count = sayCount(row.count, row.process < 0 ? "CPU" : "thread");
    context.fillText(row.folded ? `▸  ${title}: ${count}` : `▾  ${title}`, 6, middle);
    return;
  }
  const isTrack = row.kind === "cpu" || row.kind === "thread";
  const [name, aside] = nameAndAside(view.trace, row) ?? [title, ""];
  const room = LABEL_WIDTH - 32 - (aside ? context.measureText(aside).width : 0);
  const fold = foldOf(view, row);
  context.fillStyle = palette.css(isTrack ? "ink" : "faint");
  context.fillText(fitted(context, name, room), 20, middle);
  if (isTrack && view.pins.includes(row)) context.fillText("●", 6, middle);
  if (fold) context.fillText(fold.folded ? "▸" : "▾", 6, middle);
  context.fillStyle = palette.css("faint");
  context.textAlign = "right";
  context.fillText(aside, LABEL_WIDTH - 8, middle);
  context.textAlign = "left";
}

/** The pixels to paint a pane in. @param {Pane} pane @param {number} width @param {number} height */
function layerOf(pane, width, height) {
  let found = layers.get(pane);
  if (found?.image.width !== width || found.image.height !== height) {
    const layer = Object.assign(document.createElement("canvas"), { width, height });
    layers.set(pane, (found = { layer, image: new ImageData(width, height) }));
  }
  return found;
}

/** @param {View} view @param {Palette} palette @param {Pane} pane */
function drawPane(view, palette, pane) {
  setScrollBar(pane);
  const [width, height] = [timeWidth(view), pane.canvas.clientHeight];
  const first = Math.floor(pane.scroll / ROW_HEIGHT);
  const rows = pane.rows.slice(first, Math.ceil((pane.scroll + height) / ROW_HEIGHT));
  // For a screen reader.
  pane.canvas.textContent = rows.map((row) => titleOf(view.trace, row)).join("\n");
  if (!height) return;
  const context = contextOf(pane.canvas);
  const { layer, image } = layerOf(pane, width, height);
  const pixels = new Int32Array(image.data.buffer).fill(palette.pagePixel);
  const step = (view.end - view.start) / width;
  /** @type {import("./painter.js").Sheet} */
  const sheet = { view, palette, width, height, step, pixels, captions: [] };
  const topOf = (/** @type {number} */ i) => (first + i) * ROW_HEIGHT - Math.round(pane.scroll);
  rows.forEach((row, i) => paintRow(sheet, row, topOf(i) + 2));
  layer.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(layer, LABEL_WIDTH, 0);
  for (const { text, x, y, room, color } of sheet.captions) {
    context.fillStyle = color;
    context.fillText(fitted(context, text, room), LABEL_WIDTH + x, y + 0.5);
  }
  const overlay = { view, palette, context, pane, width, height };
  drawMarks(overlay);
  context.fillStyle = palette.css("page");
  context.fillRect(0, 0, LABEL_WIDTH, height);
  rows.forEach((row, i) => drawTitle(overlay, row, topOf(i)));
}

/** Its ticks are round times on the trace's clock. @param {View} view @param {Palette} palette */
function drawRuler(view, palette) {
  const canvas = byId("ruler");
  const context = contextOf(canvas);
  const { origin } = view.trace;
  const [width, height] = [timeWidth(view), canvas.clientHeight];
  const room = context.measureText(sayClock(origin, view.end, 9)).width + 20;
  const least = Math.max(((view.end - view.start) / width) * room, 1);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10) * decade;
  const decimals = Math.max(9 - Math.floor(Math.log10(step) + 1e-9), 0);
  const phase = Number(origin % BigInt(step));
  context.fillStyle = palette.css("page");
  context.fillRect(0, 0, canvas.clientWidth, height);
  context.fillStyle = palette.css("faint");
  context.fillText(`${sayDuration(view.end - view.start)} shown`, 10, height / 2);
  const ticks = [];
  for (let time = Math.ceil((view.start + phase) / step) * step - phase; time < view.end;) {
    const x = LABEL_WIDTH + Math.round(xOf({ view, width }, time));
    ticks.push(sayClock(origin, time, decimals));
    context.fillRect(x, 5, 1, height - 5);
    context.fillText(ticks[ticks.length - 1], x + 5, height / 2);
    time += step;
  }
  canvas.textContent = ticks.join(" ");
}

/** @type {View["answer"]} the last whose culprit was scrolled to */
let revealed = null;

/** Sizes the pinned pane, and brings a new answer's culprit into view. @param {View} view */
function fitPinned({ pinned, answer, trace }) {
  const { scroller, canvas, rows } = pinned;
  scroller.hidden = byId("pinned-grip").hidden = !rows.length;
  scroller.style.setProperty("--rows", `${rows.length * ROW_HEIGHT}px`);
  if (answer && answer !== revealed) {
    const top = Math.max(rows.indexOf(trace.threads[answer.cause.thread]), 0) * ROW_HEIGHT;
    // The row below it is often the one that had its CPU.
    pinned.scroll = Math.min(Math.max(top + 2 * ROW_HEIGHT - canvas.clientHeight, 0), top);
  }
  revealed = answer;
}

/** @param {View} view @param {Palette} palette */
export function drawTracks(view, palette) {
  fitPinned(view);
  drawRuler(view, palette);
  drawPane(view, palette, view.pinned);
  drawPane(view, palette, view.listed);
}
