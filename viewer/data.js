// Unpacks what src/report/view wrote. Times are nanoseconds from the window's start.
//
// The tracks are deflated varints: those of the CPUs, then those of the threads. Each is a count
// and a start, then for each interval a length and a byte (state in bits 0-2, waker in 3-5, "has a
// reason and stack" in 6, "merged" in 7). A CPU's interval goes on with its thread. A thread's goes
// on with its CPU or the thread that woke it, then perhaps the two texts. References count from 1.
import { byId } from "./format.js";

/**
 * @typedef {{time: number, from: number, to: number}} Wake
 * @typedef {object} Stall
 * @property {number} thread
 * @property {number} start
 * @property {number} end
 * @property {string} verdict
 * @property {number} by
 * @property {string} sentence
 * @property {{thread: number, cpu: number, start: number, end: number}} cause
 * @property {Wake[]} wakes
 *
 * @typedef {object} Facts
 * @property {string} title
 * @property {?string} os
 * @property {string} origin
 * @property {number} length
 * @property {number} cpus
 * @property {number} switches
 * @property {boolean} hasWakeups
 * @property {number} shortest
 * @property {string[]} warnings
 * @property {{pid: ?number, name: ?string, threads: [string, ?string][]}[]} processes
 * @property {string[]} texts
 * @property {number[]} running in hundredths of a thread
 * @property {number[]} queued
 * @property {Stall[]} stalls
 *
 * @typedef {object} Track
 * @property {boolean} isCpu
 * @property {string} name
 * @property {string} tid
 * @property {string} group
 * @property {number} first its place in the trace's columns
 * @property {number} count
 * @property {Float64Array} [sums] the time in each state before every STRIDE intervals
 *
 * @typedef {object} Trace
 * @property {Facts} facts
 * @property {Track[]} cpus
 * @property {Track[]} threads
 * @property {Float64Array} starts a track's last is its end
 * @property {Uint8Array} kinds
 * @property {Uint32Array} links a thread, a CPU, or a waker times 2 plus whether it is inferred
 * @property {Map<number, [number, number]>} places the reason and stack of an interval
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
export const CPU_STATES = ["unknown", "running", "idle", "interrupt"];
export const MERGED = 0x80;
const STRIDE = 16;

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {Facts} facts */
function listTracks(facts) {
  /** @type {(isCpu: boolean, name: string, tid: string, group: string) => Track} */
  const track = (isCpu, name, tid, group) => ({
    isCpu,
    name,
    tid,
    group,
    first: 0,
    count: 0,
    sums: undefined,
  });
  const cpus = Array.from({ length: facts.cpus }, (_, number) =>
    track(true, `CPU ${number}`, "", "CPUs"),
  );
  const threads = facts.processes.flatMap(({ pid, name, threads: members }) => {
    const group = pid === null ? "Threads" : `${name ?? "process"} (${pid})`;
    return members.map(([tid, own]) => track(false, own ?? "thread", tid, group));
  });
  return { cpus, threads };
}

/** @returns {Promise<Trace>} */
export async function loadTrace() {
  const facts = /** @type {Facts} */ (JSON.parse(byId("facts").textContent ?? ""));
  const bytes = await inflate(byId("packed").textContent ?? "");
  const { cpus, threads } = listTracks(facts);
  const room = (bytes.length >> 1) + cpus.length + threads.length;
  const starts = new Float64Array(room);
  const kinds = new Uint8Array(room);
  const links = new Uint32Array(room);
  const places = new Map();
  let at = 0;
  const next = () => {
    let number = 0;
    let scale = 1;
    for (; bytes[at] >= 0x80; scale *= 128) number += (bytes[at++] & 0x7f) * scale;
    return number + bytes[at++] * scale;
  };
  let place = 0;
  for (const track of [...cpus, ...threads]) {
    track.first = place;
    track.count = next();
    starts[place] = next();
    for (const end = place + track.count; place < end; place++) {
      starts[place + 1] = starts[place] + next();
      const kind = (kinds[place] = bytes[at++]);
      if (track.isCpu || (kind & 7) < 4 || ((kind >> 3) & 7) === 1) links[place] = next();
      if (kind & 0x40) places.set(place, [next(), next()]);
    }
    place++;
  }
  return { facts, cpus, threads, starts, kinds, links, places };
}

/**
 * The last place from `low` on that starts at or before the time, or `low`.
 * @param {Trace} trace
 * @param {Track} track
 * @param {number} time
 * @param {number} [low]
 */
export function placeAt({ starts }, track, time, low = track.first) {
  const last = track.first + track.count - 1;
  let step = 1;
  for (; low + step <= last && starts[low + step] <= time; step *= 2) low += step;
  for (; step; step >>= 1) if (low + step <= last && starts[low + step] <= time) low += step;
  return low;
}

/**
 * Sets `totals` to the time in each state from the track's start up to a time at that place.
 * @param {Trace} trace
 * @param {Track} track
 * @param {number} place
 * @param {number} time
 * @param {Float64Array} totals
 */
export function sumUpTo({ starts, kinds }, track, place, time, totals) {
  if (!track.sums) {
    track.sums = new Float64Array(8 * (Math.floor(track.count / STRIDE) + 1));
    totals.fill(0);
    for (let i = 0, at = track.first; i < track.count; i++, at++) {
      if (i % STRIDE === 0)
        for (let state = 0; state < 8; state++)
          track.sums[(i / STRIDE) * 8 + state] = totals[state];
      totals[kinds[at] & 7] += starts[at + 1] - starts[at];
    }
  }
  const block = Math.floor((place - track.first) / STRIDE);
  for (let state = 0; state < 8; state++) totals[state] = track.sums[block * 8 + state];
  for (let at = track.first + block * STRIDE; at < place; at++)
    totals[kinds[at] & 7] += starts[at + 1] - starts[at];
  if (track.count)
    totals[kinds[place] & 7] += Math.max(Math.min(time, starts[place + 1]) - starts[place], 0);
}

/**
 * @param {Trace} trace
 * @param {Track} track
 * @param {number} start
 * @param {number} end
 */
export function timeByState(trace, track, start, end) {
  const [before, after] = [start, end].map((time) => {
    const totals = new Float64Array(8);
    sumUpTo(trace, track, placeAt(trace, track, time), time, totals);
    return totals;
  });
  return after.map((ns, state) => ns - before[state]);
}
