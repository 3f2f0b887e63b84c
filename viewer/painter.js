// Paints rows as pixels. A frame's cost follows its pixels and not the trace: each column of a
// track shows the shares of the states in its stretch of time.
import { detailAt, nameOf, textOf } from "./data.js";
import { clamp } from "./format.js";
import {
  BLOCKED,
  CPU_IDLE,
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
  sumUpTo,
  UNKNOWN,
} from "./intervals.js";
import { BOX_LATE } from "./lanes.js";
import { ROW_HEIGHT } from "./state.js";

/**
 * @typedef {import("./data.js").Track} Track
 * @typedef {object} Sheet the pixels of a pane, without the rows' titles
 * @property {import("./state.js").View} view
 * @property {import("./palette.js").Palette} palette
 * @property {number} width
 * @property {number} height
 * @property {Int32Array} pixels
 * @property {{text: string, x: number, y: number, room: number, color: string}[]} captions
 */

export const BAR = ROW_HEIGHT - 4;
const NARROWEST_CAPTION = 34;
const NARROWEST_FILL = 8; // for fewer pixels, a loop is faster than fill()
const DARK_INK = "#14171c";
// From the bottom.
const STACKING = [RUNNING, INTERRUPTED, PREEMPTED, RUNNABLE, BLOCKED, STOPPED, UNKNOWN, SLEEPING];
const CPU_STACKING = [CPU_RUN, CPU_INTERRUPT, CPU_UNKNOWN, CPU_IDLE];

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
      for (let x = left + ((6 - ((left + y) % 6)) % 6); x < right; x += 6)
        pixels[y * width + x] = pixel;
  else if (right - left < NARROWEST_FILL)
    for (let x = left; x < right; x++)
      for (let at = top * width + x; at < bottom * width; at += width) pixels[at] = pixel;
  else for (let y = top; y < bottom; y++) pixels.fill(pixel, y * width + left, y * width + right);
}

/** @type {(sheet: Sheet, text: string, color: string, left: number, right: number, top: number) => void} */
function addCaption(sheet, text, color, left, right, top) {
  sheet.captions.push({ text, color, x: left + 4, y: top + BAR / 2, room: right - left - 6 });
}

/** @param {Sheet} sheet @param {number} number a thread, or a label */
function pixelOfNumber({ palette }, number) {
  return palette.threadPixels[(number * 4) % palette.threadPixels.length];
}

/**
 * @param {Sheet} sheet
 * @param {Track} track
 * @param {number} state
 * @param {number} place the interval whose thread gives a CPU its colour
 */
function pixelOfState(sheet, track, state, place) {
  if (track.kind === "thread") return sheet.palette.statePixels[state];
  if (state === CPU_RUN) return pixelOfNumber(sheet, sheet.view.trace.intervals.links[place]);
  return sheet.palette.cpuPixels[state];
}

/** @type {(sheet: Sheet, track: Track, place: number, left: number, right: number, top: number) => void} */
function paintInterval(sheet, track, place, left, right, top) {
  const { trace } = sheet.view;
  const state = trace.intervals.kinds[place] & 7;
  fillBox(sheet, pixelOfState(sheet, track, state, place), left, right, top, top + BAR);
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

/** The sums at a column's edges. Most columns begin at the place and time where the last ended. */
const edges = { before: new Float64Array(8), after: new Float64Array(8), place: -1, time: 0 };

/**
 * Paints the shares of the states from the place `first` to `last`. A merged block counts whole.
 * @type {(sheet: Sheet, track: Track, first: number, last: number, x: number, top: number) => void}
 */
function paintColumn(sheet, track, first, last, x, top) {
  const { view } = sheet;
  const { intervals } = view.trace;
  const { starts, kinds } = intervals;
  const step = (view.end - view.start) / sheet.width;
  first = firstOfBlock(intervals, first);
  last = lastOfBlock(intervals, last);
  const start = kinds[first] & MERGED ? starts[first] : view.start + x * step;
  const end = kinds[last] & MERGED ? starts[last + 1] : view.start + (x + 1) * step;
  const { after: sumsBefore, before: sumsAfter } = edges;
  if (first !== edges.place || start !== edges.time)
    sumUpTo(intervals, track, first, start, sumsBefore);
  sumUpTo(intervals, track, last, end, sumsAfter);
  edges.before = sumsBefore;
  edges.after = sumsAfter;
  edges.place = last;
  edges.time = end;
  const isCpu = track.kind === "cpu";
  let runner = (first + last) >> 1;
  while (isCpu && (kinds[runner] & 7) !== CPU_RUN && runner < last) runner++;
  while (isCpu && (kinds[runner] & 7) !== CPU_RUN && runner > first) runner--;
  let y = top + BAR;
  let share = 0;
  const stacking = isCpu ? CPU_STACKING : STACKING;
  for (let i = 0; i < stacking.length; i++) {
    const state = stacking[i];
    const ns = sumsAfter[state] - sumsBefore[state];
    if (ns < step * 1e-6) continue;
    share += ns / (end - start);
    // However short, it gets a pixel, so that nothing vanishes when zoomed out.
    const to = Math.max(Math.min(top + BAR - Math.round(share * BAR), y - 1), top);
    fillBox(sheet, pixelOfState(sheet, track, state, runner), x, x + 1, to, y);
    y = to;
  }
}

/** @param {Sheet} sheet @param {Track} track @param {number} top */
function paintTrack(sheet, track, top) {
  const { view, width } = sheet;
  const { intervals } = view.trace;
  const { starts, kinds } = intervals;
  const step = (view.end - view.start) / width;
  const last = clamp(Math.ceil(xOf(sheet, starts[track.first + track.count])), 0, width);
  let x = clamp(Math.floor(xOf(sheet, starts[track.first])), 0, width);
  if (track.kind === "cpu") {
    fillBox(sheet, sheet.palette.hatchPixel, 0, x, top, top + BAR);
    fillBox(sheet, sheet.palette.hatchPixel, last, width, top, top + BAR);
  }
  for (let place = track.first; track.count && x < last;) {
    place = placeAt(intervals, track, view.start + x * step, place);
    const end = view.start + (x + 1) * step;
    if (starts[place + 1] >= end && !(kinds[place] & MERGED)) {
      const right = clamp(Math.floor(xOf(sheet, starts[place + 1])), x + 1, last);
      paintInterval(sheet, track, place, x, right, top);
      x = right;
    } else {
      const next = placeAt(intervals, track, end, place);
      paintColumn(sheet, track, place, next, x++, top);
      place = next;
    }
  }
}

/** Boxes that match the search are underlined. @param {Sheet} sheet @param {import("./lanes.js").Lane} lane @param {number} top */
function paintLane(sheet, { starts, ends, labels, looks }, top) {
  const { view, width, palette } = sheet;
  const step = (view.end - view.start) / width;
  for (let box = indexAt(starts, view.start); box < starts.length && starts[box] < view.end;) {
    const left = Math.max(Math.floor(xOf(sheet, starts[box])), 0);
    const right = clamp(Math.floor(xOf(sheet, ends[box])) - 1, left + 1, width);
    if (ends[box] > view.start) {
      const pixel = looks[box] === BOX_LATE ? palette.latePixel : pixelOfNumber(sheet, labels[box]);
      fillBox(sheet, pixel, left, right, top, top + BAR);
      if (view.search?.matchesText(labels[box]))
        fillBox(sheet, palette.cpuPixels[CPU_INTERRUPT], left, right, top + BAR - 1, top + BAR + 2);
      if (right - left >= NARROWEST_CAPTION)
        addCaption(sheet, textOf(view.trace, labels[box]), DARK_INK, left, right, top);
    }
    box = Math.max(indexAt(starts, view.start + (left + 1) * step, box), box + 1);
  }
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
