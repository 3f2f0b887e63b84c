// The intervals of all tracks, in columns. Times are nanoseconds from the window's start.
//
// src/report/view/tracks.c writes them as varints: the CPUs, then the threads by index. A track is
// its start, its intervals, and a 0. An interval is its length, a byte of `kinds`, its link and, with
// HAS_DETAIL, the index of its detail. A block of merged intervals has one part for each state.
import { clamp } from "./format.js";

/**
 * @typedef {object} Intervals an interval's index in these columns is its "place"
 * @property {Float64Array} starts a track has one more, which is its end
 * @property {Uint8Array} kinds the state in bits 0-2, the kind of waker in 3-5, and the flags below
 * @property {Uint32Array} links of a CPU: its thread. Of a thread: its CPU plus 1, or else its
 *   waker times 2 plus whether that is inferred
 * @property {Uint32Array} details
 *
 * @typedef {object} Series one track's share of the columns
 * @property {number} first
 * @property {number} count
 * @property {?Float64Array} sums the time in each state before every STRIDE intervals
 */

export const STATES = [
  "running",
  "interrupted",
  "runnable",
  "preempted",
  "sleeping",
  "blocked",
  "stopped",
  "unknown",
];
export const [RUNNING, INTERRUPTED, RUNNABLE, PREEMPTED, SLEEPING, BLOCKED, STOPPED, UNKNOWN] =
  STATES.keys();
export const CPU_STATES = ["unknown", "running", "idle", "interrupt"];
export const [CPU_UNKNOWN, CPU_RUN, CPU_IDLE, CPU_INTERRUPT] = CPU_STATES.keys();
export const MERGED = 0x80;
const HAS_DETAIL = 0x40;
const CONTINUES_BLOCK = MERGED | 0x08;
const STRIDE = 16;

/**
 * @param {Uint8Array} bytes
 * @param {Series[]} tracks are told their places
 * @returns {Intervals}
 */
export function readIntervals(bytes, tracks) {
  const room = Math.ceil(bytes.length / 3) + tracks.length;
  const starts = new Float64Array(room);
  const kinds = new Uint8Array(room);
  const links = new Uint32Array(room);
  const details = new Uint32Array(room);
  let at = 0;
  const next = () => {
    let number = 0;
    let scale = 1;
    for (; bytes[at] >= 0x80; scale *= 128) number += (bytes[at++] & 0x7f) * scale;
    return number + bytes[at++] * scale;
  };
  let place = 0;
  for (const track of tracks) {
    track.first = place;
    starts[place] = next();
    for (let length; (length = next()); place++) {
      starts[place + 1] = starts[place] + length;
      kinds[place] = bytes[at++];
      links[place] = next();
      if (kinds[place] & HAS_DETAIL) details[place] = next();
    }
    track.count = place++ - track.first;
  }
  return { starts, kinds, links, details };
}

/**
 * The last index from `low` to `last` whose time is at or before this one, or `low`. It is quick
 * when that is near `low`.
 * @param {ArrayLike<number>} times ascending
 * @param {number} time
 */
export function indexAt(times, time, low = 0, last = times.length - 1) {
  let step = 1;
  for (; low + step <= last && times[low + step] <= time; step *= 2) low += step;
  for (; step; step >>= 1) if (low + step <= last && times[low + step] <= time) low += step;
  return low;
}

/** @param {Intervals} intervals @param {Series} track @param {number} time */
export function placeAt({ starts }, track, time, low = track.first) {
  return indexAt(starts, time, low, track.first + track.count - 1);
}

/** The first part of the block that has this place. @param {Intervals} intervals @param {number} place */
export function firstOfBlock({ kinds }, place) {
  while ((kinds[place] & CONTINUES_BLOCK) === CONTINUES_BLOCK) place--;
  return place;
}

/** Its last part. @param {Intervals} intervals @param {number} place */
export function lastOfBlock({ kinds }, place) {
  while ((kinds[place + 1] & CONTINUES_BLOCK) === CONTINUES_BLOCK) place++;
  return place;
}

/** @param {Intervals} intervals @param {Series} track */
function makeSums({ starts, kinds }, { first, count }) {
  const sums = new Float64Array(8 * (Math.floor(count / STRIDE) + 2));
  for (let i = 0, row = 0; i < count; i++) {
    if (i % STRIDE === 0) {
      for (let state = 0; state < 8; state++) sums[row + 8 + state] = sums[row + state];
      row += 8;
    }
    sums[row + (kinds[first + i] & 7)] += starts[first + i + 1] - starts[first + i];
  }
  return sums;
}

/**
 * Sets `totals` to the time in each state of the places from `first` up to, but without, `after`.
 * Whole strides come from the track's sums, so a long run costs no more than a short one.
 * @type {(intervals: Intervals, track: Series, first: number, after: number, totals: Float64Array) => void}
 */
function sumPlaces(intervals, track, first, after, totals) {
  const { starts, kinds } = intervals;
  for (let state = 0; state < 8; state++) totals[state] = 0;
  if (after - first >= 2 * STRIDE) {
    const sums = (track.sums ??= makeSums(intervals, track));
    const from = Math.floor((first - track.first) / STRIDE);
    const to = Math.floor((after - track.first) / STRIDE);
    for (let state = 0; state < 8; state++)
      totals[state] = sums[to * 8 + state] - sums[from * 8 + state];
    for (let at = track.first + from * STRIDE; at < first; at++)
      totals[kinds[at] & 7] -= starts[at + 1] - starts[at];
    first = track.first + to * STRIDE;
  }
  for (let at = first; at < after; at++) totals[kinds[at] & 7] += starts[at + 1] - starts[at];
}

/**
 * Sets `totals` to the time in each state of the whole places from `first` to the one that holds
 * the time `end`, and returns that one. A few are walked, which finds and sums them in one go.
 * @type {(intervals: Intervals, track: Series, first: number, end: number, totals: Float64Array) => number}
 */
export function sumThrough(intervals, track, first, end, totals) {
  const { starts, kinds } = intervals;
  const lastPlace = track.first + track.count - 1;
  const far = first + 2 * STRIDE;
  if (far <= lastPlace && starts[far] <= end) {
    const last = indexAt(starts, end, far, lastPlace);
    sumPlaces(intervals, track, first, last + 1, totals);
    return last;
  }
  for (let state = 0; state < 8; state++) totals[state] = 0;
  for (let at = first, start = starts[at]; ; at++) {
    const next = starts[at + 1];
    totals[kinds[at] & 7] += next - start;
    if (next > end || at === lastPlace) return at;
    start = next;
  }
}

/**
 * Sets `totals` to the time in each state from the track's start up to a time at that place.
 * @type {(intervals: Intervals, track: Series, place: number, time: number, totals: Float64Array) => void}
 */
function sumUpTo(intervals, track, place, time, totals) {
  const { starts, kinds } = intervals;
  sumPlaces(intervals, track, track.first, place, totals);
  if (track.count)
    totals[kinds[place] & 7] += Math.max(Math.min(time, starts[place + 1]) - starts[place], 0);
}

const [totalsBefore, totalsAfter, totalsOfBlock] = [0, 1, 2].map(() => new Float64Array(8));

/**
 * Like sumUpTo. Within a merged block, it takes the states to be spread evenly.
 * @type {(intervals: Intervals, track: Series, time: number, totals: Float64Array) => void}
 */
function sumUpToTime(intervals, track, time, totals) {
  const place = placeAt(intervals, track, time);
  if (!(intervals.kinds[place] & MERGED)) return sumUpTo(intervals, track, place, time, totals);
  const [first, last] = [firstOfBlock(intervals, place), lastOfBlock(intervals, place)];
  const [start, end] = [intervals.starts[first], intervals.starts[last + 1]];
  const share = clamp((time - start) / (end - start), 0, 1);
  sumUpTo(intervals, track, first, start, totals);
  sumUpTo(intervals, track, last, end, totalsOfBlock);
  totalsOfBlock.forEach((ns, state) => (totals[state] += share * (ns - totals[state])));
}

/** @param {Intervals} intervals @param {Series} track @param {number} start @param {number} end */
export function timeByState(intervals, track, start, end) {
  sumUpToTime(intervals, track, start, totalsBefore);
  sumUpToTime(intervals, track, end, totalsAfter);
  return STATES.map((_, state) => totalsAfter[state] - totalsBefore[state]);
}
