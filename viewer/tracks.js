// Draws the tracks. A frame's cost follows its pixels and not the trace: each column of a track
// shows the shares of the states in its stretch of time.
import { placeAt, STATES, sumUpTo } from "./data.js";
import { byId, sayDuration } from "./format.js";
import { contextOf } from "./palette.js";
import { LABEL_WIDTH, ROW_HEIGHT, RULER_HEIGHT } from "./state.js";

/**
 * @typedef {object} Frame
 * @property {import("./state.js").View} view
 * @property {import("./palette.js").Palette} palette
 * @property {CanvasRenderingContext2D} context
 * @property {number} width of the tracks, without their labels
 * @property {number} height
 * @property {Int32Array} pixels
 * @property {{text: string, x: number, y: number, room: number, color: string}[]} labels
 */

const BAR = ROW_HEIGHT - 4;
const STACKING = [0, 1, 3, 2, 5, 6, 4, 7]; // from the bottom
const CPU_STACKING = [1, 3, 2, 0];
const [RUN, SLEEPING, UNKNOWN] = [1, 4, 7];
const layer = document.createElement("canvas");
let image = new ImageData(1, 1);

/** @param {Frame} frame @param {number} time */
function xOf({ view, width }, time) {
  return ((time - view.start) / (view.end - view.start)) * width;
}

/**
 * @param {Frame} frame
 * @param {import("./data.js").Track} track
 * @param {number} state
 * @param {number} place the interval whose thread gives a CPU its colour
 */
function pixelFor({ view, palette }, track, state, place) {
  if (!track.isCpu) return palette.statePixels[state];
  if (state === RUN)
    return palette.threadPixels[(view.trace.links[place] * 4) % palette.threadPixels.length];
  return state === 3 ? palette.inkPixel : state === 2 ? palette.restPixel : palette.pagePixel;
}

/**
 * @param {Frame} frame
 * @param {import("./data.js").Track} track
 * @param {number} place
 * @param {number} left
 * @param {number} right
 * @param {number} top
 */
function paintInterval(frame, track, place, left, right, top) {
  const { trace } = frame.view;
  const state = trace.kinds[place] & 7;
  const pixel = pixelFor(frame, track, state, place);
  // What is unknown is only a line.
  const isUnknown = state === (track.isCpu ? 0 : UNKNOWN);
  const [from, to] = isUnknown ? [top + BAR - 1, top + BAR] : [top, top + BAR];
  for (let y = Math.max(from, 0); y < Math.min(to, frame.height); y++) {
    frame.pixels.fill(
      isUnknown ? frame.palette.restPixel : pixel,
      y * frame.width + left,
      y * frame.width + right,
    );
  }
  if (right - left < 34 || (track.isCpu ? state !== RUN : state === UNKNOWN)) return;
  const reason = trace.facts.texts[(trace.places.get(place)?.[0] ?? 0) - 1];
  const text = track.isCpu
    ? (trace.threads[trace.links[place] - 1]?.name ?? "")
    : (reason ?? STATES[state]);
  const onDark = !track.isCpu && (state === 0 || state === 3);
  const color = track.isCpu
    ? "#14171c"
    : state === SLEEPING
      ? frame.palette.css("faint")
      : state === 1
        ? frame.palette.css("page")
        : onDark
          ? "#fff"
          : "#14171c";
  if (track.isCpu || state !== SLEEPING || reason)
    frame.labels.push({ text, x: left + 4, y: top + BAR / 2, room: right - left - 6, color });
}

/**
 * @param {Frame} frame
 * @param {import("./data.js").Track} track
 * @param {number} top
 */
function paintTrack(frame, track, top) {
  const { view, width, height, pixels } = frame;
  const { trace } = view;
  const { starts, kinds } = trace;
  const step = (view.end - view.start) / width;
  const stacking = track.isCpu ? CPU_STACKING : STACKING;
  const last = Math.min(Math.ceil(xOf(frame, starts[track.first + track.count])), width);
  let [before, after] = [new Float64Array(8), new Float64Array(8)];
  let summed = -1; // the column up to which `before` reaches
  let x = Math.max(Math.floor(xOf(frame, starts[track.first])), 0);
  for (let place = placeAt(trace, track, view.start + x * step); track.count && x < last;) {
    const end = view.start + (x + 1) * step;
    if (starts[place + 1] >= end) {
      const right = Math.min(Math.max(Math.floor(xOf(frame, starts[place + 1])), x + 1), last);
      paintInterval(frame, track, place, x, right, top);
      place = placeAt(trace, track, view.start + (x = right) * step, place);
      continue;
    }
    if (summed !== x) sumUpTo(trace, track, place, end - step, before);
    const next = placeAt(trace, track, end, place);
    sumUpTo(trace, track, next, end, after);
    let runner = (place + next) >> 1;
    while (track.isCpu && (kinds[runner] & 7) !== RUN && runner < next) runner++;
    while (track.isCpu && (kinds[runner] & 7) !== RUN && runner > place) runner--;
    let [y, share] = [top + BAR, 0];
    for (let i = 0; i < stacking.length; i++) {
      const ns = after[stacking[i]] - before[stacking[i]];
      if (ns < step * 1e-6) continue;
      share += ns / step;
      const pixel = pixelFor(frame, track, stacking[i], runner);
      // However short, it gets a pixel, so that nothing vanishes when zoomed out.
      for (
        const to = Math.max(Math.min(top + BAR - Math.round(share * BAR), y - 1), top);
        y > to;
      ) {
        if (--y >= 0 && y < height) pixels[y * width + x] = pixel;
      }
    }
    [before, after] = [after, before];
    place = next;
    summed = ++x;
  }
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {number} room */
function fitted(context, text, room) {
  const width = text.length * 11 < room ? 0 : context.measureText(text).width;
  return width <= room
    ? text
    : `${text.slice(0, Math.max(Math.floor((text.length * room) / width) - 2, 1))}…`;
}

/** @param {Frame} frame @param {import("./state.js").Row} row @param {number} top */
function drawLabel({ context, palette, width }, { heading, track }, top) {
  const middle = top + ROW_HEIGHT / 2;
  if (heading === "") return;
  if (!track) {
    context.fillStyle = palette.css("panel");
    context.fillRect(0, top + 1, LABEL_WIDTH + width, ROW_HEIGHT - 2);
    context.fillStyle = palette.css("ink");
    context.font = "600 11px system-ui, sans-serif";
    context.fillText(heading, 10, middle);
    context.font = "11px system-ui, sans-serif";
    return;
  }
  context.fillStyle = palette.css("ink");
  context.fillText(
    fitted(context, track.name, LABEL_WIDTH - 34 - track.tid.length * 7),
    18,
    middle,
  );
  context.fillStyle = palette.css("faint");
  context.textAlign = "right";
  context.fillText(track.tid, LABEL_WIDTH - 8, middle);
  context.textAlign = "left";
}

/** @param {Frame} frame */
function drawRuler(frame) {
  const { context, palette, view, width } = frame;
  const least = ((view.end - view.start) / width) * 110;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10) * decade;
  context.fillStyle = palette.css("page");
  context.fillRect(0, 0, LABEL_WIDTH + width, RULER_HEIGHT);
  context.fillStyle = palette.css("faint");
  context.fillText(`${sayDuration(view.end - view.start)} shown`, 10, RULER_HEIGHT / 2);
  for (let time = Math.ceil(view.start / step) * step; time < view.end; time += step) {
    const x = LABEL_WIDTH + Math.round(xOf(frame, time));
    context.fillRect(x, 5, 1, RULER_HEIGHT - 5);
    context.fillText(time ? sayDuration(time, step) : "0", x + 5, RULER_HEIGHT / 2);
  }
}

/** Outlines the stall and its cause, and draws each wake-up as an arrow. @param {Frame} frame */
function drawStall(frame) {
  const { context, view } = frame;
  const stall = view.trace.facts.stalls[view.stall];
  if (!stall) return;
  const x = (/** @type {number} */ time) =>
    LABEL_WIDTH + Math.min(Math.max(xOf(frame, time), -9), frame.width + 9);
  const y = (/** @type {number} */ thread) =>
    RULER_HEIGHT -
    view.scroll +
    ROW_HEIGHT * (view.rows.findIndex((row) => row.track === view.trace.threads[thread - 1]) + 0.5);
  context.strokeStyle = context.fillStyle = frame.palette.css("accent");
  context.lineWidth = 2;
  for (const { thread, start, end } of [stall, stall.cause]) {
    context.strokeRect(x(start), y(thread) - BAR / 2 - 1, x(end) - x(start), BAR + 2);
  }
  for (const { time, from, to } of stall.wakes) {
    const [at, tail, head] = [x(time), y(from), y(to)];
    const way = Math.sign(head - tail);
    context.stroke(new Path2D(`M${at} ${tail} V${head - 14 * way}`));
    context.fill(
      new Path2D(
        `M${at} ${head - 5 * way} l-5 ${-10 * way} h10 z M${at - 3} ${tail} a3 3 0 1 0 0 -0.1`,
      ),
    );
  }
}

/**
 * @param {import("./state.js").View} view
 * @param {import("./palette.js").Palette} palette
 */
export function drawTracks(view, palette) {
  const canvas = byId("tracks");
  const context = contextOf(canvas);
  const [width, height] = [
    Math.max(canvas.clientWidth - LABEL_WIDTH, 1),
    Math.max(canvas.clientHeight, 1),
  ];
  if (image.width !== width || image.height !== height) {
    image = new ImageData(width, height);
    Object.assign(layer, { width, height });
  }
  /** @type {Frame} */
  const frame = {
    view,
    palette,
    context,
    width,
    height,
    pixels: new Int32Array(image.data.buffer),
    labels: [],
  };
  const first = Math.floor(view.scroll / ROW_HEIGHT);
  const rows = view.rows.slice(first, first + Math.ceil(height / ROW_HEIGHT));
  const topOf = (/** @type {number} */ i) =>
    RULER_HEIGHT + (first + i) * ROW_HEIGHT - Math.round(view.scroll);
  frame.pixels.fill(palette.pagePixel);
  rows.forEach(({ track }, i) => track && paintTrack(frame, track, topOf(i) + 2));
  layer.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(layer, LABEL_WIDTH, 0);
  for (const { text, x, y, room, color } of frame.labels) {
    context.fillStyle = color;
    context.fillText(fitted(context, text, room), LABEL_WIDTH + x, y + 0.5);
  }
  drawStall(frame);
  if (view.range) {
    const [left, right] = view.range.map((time) => Math.max(xOf(frame, time), 0));
    context.fillStyle = "#7f8fa640";
    context.fillRect(LABEL_WIDTH + left, 0, right - left, height);
  }
  context.fillStyle = palette.css("page");
  context.fillRect(0, 0, LABEL_WIDTH, height);
  rows.forEach((row, i) => drawLabel(frame, row, topOf(i)));
  drawRuler(frame);
}
