// Paints rows as pixels. A frame's cost follows its pixels and not the trace: each column of a
// track shows the shares of the states in its stretch of time.
import { detailAt, nameOf, textOf } from "./data.js";
import { clamp } from "./format.js";
import {
  BLOCKED,
  CPU_INTERRUPT,
  CPU_RUN,
  CPU_UNKNOWN,
  firstOfBlock,
  indexAt,
  INTERRUPTED,
  lastOfBlock,
  MERGED,
  placeAt,
  PREEMPTED,
  RUNNABLE,
  RUNNING,
  SLEEPING,
  STATES,
  STOPPED,
  sumThrough,
  UNKNOWN,
} from "./intervals.js";
import { BOX_FRAME, BOX_LATE } from "./lanes.js";
import { ROW_HEIGHT } from "./state.js";

/**
 * @typedef {import("./data.js").Track} Track
 * @typedef {import("./lanes.js").Lane} Lane
 * @typedef {import("./intervals.js").Intervals} Intervals
 * @typedef {object} Sheet the pixels of a pane, without the rows' titles
 * @property {import("./state.js").View} view
 * @property {import("./palette.js").Palette} palette
 * @property {number} width
 * @property {number} height
 * @property {number} step the time of one column
 * @property {Int32Array} pixels
 * @property {{text: string, x: number, y: number, room: number, color: string}[]} captions
 */

export const BAR = ROW_HEIGHT - 4;
const NARROWEST_CAPTION = 34;
const NARROWEST_FILL = 8; // for fewer pixels, a loop is faster than fill()
const DARK_INK = "#14171c";
// From the bottom. Above them the track's ground shows, which stands for sleeping or idle.
const STACKING = [RUNNING, INTERRUPTED, PREEMPTED, RUNNABLE, BLOCKED, STOPPED, UNKNOWN];
const CPU_STACKING = [CPU_RUN, CPU_INTERRUPT, CPU_UNKNOWN];

/** @param {{view: import("./state.js").View, width: number}} sheet @param {number} time */
export function xOf({ view, width }, time) {
  return ((time - view.start) / (view.end - view.start)) * width;
}

/** What is unknown is hatched. @type {(sheet: Sheet, pixel: number, left: number, right: number, top: number, bottom: number) => void} */
function fillBox({ pixels, width, height, palette }, pixel, left, right, top, bottom) {
  top = Math.max(top, 0);
  bottom = Math.min(bottom, height);
  if (pixel === palette.hatchPixel)
    for (let y = top; y < bottom; y++)
      for (let x = left; x < right; x++)
        pixels[y * width + x] = (x + y) % 6 ? palette.pagePixel : pixel;
  else if (right - left < NARROWEST_FILL)
    for (let x = left; x < right; x++)
      for (let at = top * width + x; at < bottom * width; at += width) pixels[at] = pixel;
  else for (let y = top; y < bottom; y++) pixels.fill(pixel, y * width + left, y * width + right);
}

/** @type {(sheet: Sheet, text: string, color: string, left: number, right: number, top: number) => void} */
function addCaption(sheet, text, color, left, right, top) {
  sheet.captions.push({ text, color, x: left + 4, y: top + BAR / 2, room: right - left - 6 });
}

/**
 * @param {Sheet} sheet
 * @param {Track} track
 * @param {number} state
 * @param {number} place the interval whose thread gives a CPU its colour
 */
function pixelOfState(sheet, track, state, place) {
  const { statePixels, cpuPixels, threadPixels } = sheet.palette;
  if (track.kind === "thread") return statePixels[state];
  if (state !== CPU_RUN) return cpuPixels[state];
  return threadPixels[(sheet.view.trace.intervals.links[place] * 4) % threadPixels.length];
}

/** @type {(sheet: Sheet, track: Track, place: number, left: number, right: number, top: number) => void} */
function paintInterval(sheet, track, place, left, right, top) {
  const { trace } = sheet.view;
  const state = trace.intervals.kinds[place] & 7;
  const pixel = pixelOfState(sheet, track, state, place);
  if (pixel !== sheet.palette.restPixel) fillBox(sheet, pixel, left, right, top, top + BAR);
  if (right - left < NARROWEST_CAPTION) return;
  if (track.kind === "cpu") {
    if (state === CPU_RUN)
      addCaption(sheet, nameOf(trace, trace.intervals.links[place]), DARK_INK, left, right, top);
    return;
  }
  const { reason, call, object } = detailAt(trace, place);
  const site = `${textOf(trace, call || reason)} ${textOf(trace, object)}`.trim();
  const { css } = sheet.palette;
  const color =
    {
      [RUNNING]: "#fff",
      [PREEMPTED]: "#fff",
      [INTERRUPTED]: css("page"),
      [SLEEPING]: css("faint"),
    }[state] ?? DARK_INK;
  if (state !== UNKNOWN && (site || state !== SLEEPING))
    addCaption(sheet, site || STATES[state], color, left, right, top);
}

/** The time in each state of the column in hand. */
const columnNs = new Float64Array(8);

/**
 * Fills `columnNs` for a column that a merged block reaches into, which counts whole. Returns the
 * time that it covers.
 * @type {(intervals: Intervals, track: Track, first: number, last: number, start: number, end: number) => number}
 */
function sumBlocks(intervals, track, first, last, start, end) {
  const { starts, kinds } = intervals;
  if (kinds[first] & MERGED) start = starts[firstOfBlock(intervals, first)];
  if (kinds[last] & MERGED) end = starts[lastOfBlock(intervals, last) + 1];
  sumColumn(intervals, track, firstOfBlock(intervals, first), start, end);
  return end - start;
}

/**
 * Fills `columnNs` from `start`, which is at the place `first`, and returns the place of `end`.
 * @type {(intervals: Intervals, track: Track, first: number, start: number, end: number) => number}
 */
function sumColumn(intervals, track, first, start, end) {
  const { starts, kinds } = intervals;
  const last = sumThrough(intervals, track, first, end, columnNs);
  if (starts[first] < start) columnNs[kinds[first] & 7] -= start - starts[first];
  if (starts[last + 1] > end) columnNs[kinds[last] & 7] -= starts[last + 1] - end;
  return last;
}

/** A CPU's column has the colour of a thread near its middle. @type {(sheet: Sheet, track: Track, first: number, last: number) => number} */
function pixelOfRunner(sheet, track, first, last) {
  const { intervals } = sheet.view.trace;
  const { kinds } = intervals;
  first = firstOfBlock(intervals, first);
  last = lastOfBlock(intervals, last);
  let runner = (first + last) >> 1;
  while ((kinds[runner] & 7) !== CPU_RUN && runner < last) runner++;
  while ((kinds[runner] & 7) !== CPU_RUN && runner > first) runner--;
  return pixelOfState(sheet, track, CPU_RUN, runner);
}

/**
 * Paints columns as the shares of their states, from `x`, which is at the place `first`. It stops
 * at `right` or at a column that one interval fills, and returns where. Most of a frame's time is
 * spent here.
 * @type {(sheet: Sheet, track: Track, first: number, x: number, right: number, top: number) => number}
 */
function paintColumns(sheet, track, first, x, right, top) {
  const { view, step, width, height, pixels, palette } = sheet;
  const { intervals } = view.trace;
  const { starts, kinds } = intervals;
  const isCpu = track.kind === "cpu";
  const stacking = isCpu ? CPU_STACKING : STACKING;
  const colors = isCpu ? palette.cpuPixels : palette.statePixels;
  const { hatchPixel, pagePixel } = palette;
  const [origin, least, bottom] = [view.start, step * 1e-6, top + BAR];
  for (; x < right; x++) {
    const start = origin + x * step;
    const end = origin + (x + 1) * step;
    if (starts[first + 1] >= end && !(kinds[first] & MERGED)) break;
    const last = sumColumn(intervals, track, first, start, end);
    const hasBlock = (kinds[first] | kinds[last]) & MERGED;
    const scale = BAR / (hasBlock ? sumBlocks(intervals, track, first, last, start, end) : step);
    for (let i = 0, y = bottom, filled = 0.5; i < stacking.length && y > top; i++) {
      const state = stacking[i];
      if (columnNs[state] < least) continue;
      filled += columnNs[state] * scale;
      const isRun = isCpu && state === CPU_RUN;
      const pixel = isRun ? pixelOfRunner(sheet, track, first, last) : colors[state];
      // However short, it gets a pixel, so that nothing vanishes when zoomed out.
      do {
        if (--y >= 0 && y < height)
          pixels[y * width + x] = pixel === hatchPixel && (x + y) % 6 ? pagePixel : pixel;
      } while (y > top && y > bottom - (filled | 0));
    }
    first = last;
  }
  return x;
}

/** @param {Sheet} sheet @param {Track} track @param {number} top */
function paintTrack(sheet, track, top) {
  const { view, width, step, palette } = sheet;
  const { intervals } = view.trace;
  const { starts, kinds } = intervals;
  // As whole numbers, which `| 0` tells the compiler, these keep all indexing quick.
  const last = clamp(Math.ceil(xOf(sheet, starts[track.first + track.count])), 0, width) | 0;
  let x = clamp(Math.floor(xOf(sheet, starts[track.first])), 0, width) | 0;
  if (track.kind === "cpu") {
    fillBox(sheet, palette.hatchPixel, 0, x, top, top + BAR);
    fillBox(sheet, palette.hatchPixel, last, width, top, top + BAR);
  }
  if (!track.count) return;
  fillBox(sheet, palette.restPixel, x, last, top, top + BAR);
  for (let place = track.first; x < last;) {
    place = placeAt(intervals, track, view.start + x * step, place);
    if (starts[place + 1] >= view.start + (x + 1) * step && !(kinds[place] & MERGED)) {
      const right = clamp(Math.floor(xOf(sheet, starts[place + 1])), x + 1, last) | 0;
      paintInterval(sheet, track, place, x, right, top);
      x = right;
    } else x = paintColumns(sheet, track, place, x, last, top);
  }
}

/** @param {import("./palette.js").Palette} palette @param {number} look @param {number} label */
function pixelOfBox({ latePixel, boxPixels }, look, label) {
  if (look === BOX_LATE) return latePixel;
  return boxPixels[look === BOX_FRAME ? 0 : (label * 4) % boxPixels.length];
}

/** One that matches the search is underlined. @param {Sheet} sheet @param {Lane} lane @param {number} box @param {number} top */
function paintBox(sheet, { starts, ends, labels, looks }, box, top) {
  const { view, width, palette } = sheet;
  const left = Math.max(Math.floor(xOf(sheet, starts[box])), 0);
  const right = clamp(Math.floor(xOf(sheet, ends[box])) - 1, left + 1, width);
  fillBox(sheet, pixelOfBox(palette, looks[box], labels[box]), left, right, top, top + BAR);
  if (view.search?.matchesText(labels[box]))
    fillBox(sheet, palette.cpuPixels[CPU_INTERRUPT], left, right, top + BAR - 1, top + BAR + 2);
  if (right - left < NARROWEST_CAPTION) return;
  const [preface, color] = looks[box] === BOX_LATE ? ["late: ", "#fff"] : ["", DARK_INK];
  addCaption(sheet, preface + textOf(view.trace, labels[box]), color, left, right, top);
}

/** Of the boxes that share a column, a late one shows. @param {Sheet} sheet @param {Lane} lane @param {number} top */
function paintLane(sheet, lane, top) {
  const { view, step } = sheet;
  const { starts, ends, looks, late } = lane;
  const first = indexAt(starts, view.start);
  const isShown = (/** @type {number} */ box) => ends[box] >= view.start && starts[box] < view.end;
  for (let box = first; box < starts.length && starts[box] < view.end;) {
    if (isShown(box) && looks[box] !== BOX_LATE) paintBox(sheet, lane, box, top);
    const column = Math.max(Math.floor(xOf(sheet, starts[box])), 0);
    box = Math.max(indexAt(starts, view.start + (column + 1) * step, box), box + 1);
  }
  for (const box of late) if (isShown(box)) paintBox(sheet, lane, box, top);
}

/** @param {Sheet} sheet @param {import("./data.js").Frequency} frequency @param {number} top */
function paintFrequency(sheet, { starts, khz }, top) {
  const { view, width, palette } = sheet;
  for (let x = 0, change = 0; x < width; x++) {
    const time = view.start + ((x + 0.5) * (view.end - view.start)) / width;
    change = indexAt(starts, time, change);
    const isKnown = starts[change] <= time;
    const height = isKnown ? Math.ceil((khz[change] / view.trace.topKhz) * BAR) : BAR;
    const pixel = isKnown ? palette.threadPixels[0] : palette.hatchPixel;
    fillBox(sheet, pixel, x, x + 1, top + BAR - height, top + BAR);
  }
}

/** @param {Sheet} sheet @param {import("./rows.js").Row} row @param {number} top of its bar */
export function paintRow(sheet, row, top) {
  if (row.kind === "lane") paintLane(sheet, row, top);
  else if (row.kind === "frequency") paintFrequency(sheet, row, top);
  else if (row.kind === "cpu" || row.kind === "thread") paintTrack(sheet, row, top);
}
