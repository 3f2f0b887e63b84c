// Unpacks what src/report/view wrote. Each part is deflated, and stands in base64 in an element of
// its own. Times are nanoseconds from the window's start, and threads are indices; 0 is none.
import { startModule, usePrepared } from "./explainer.js";
import { byId, printable } from "./format.js";
import { readIntervals } from "./intervals.js";
import { stackBoxes } from "./lanes.js";
import { readPath } from "./path.js";
import { readRequests } from "./requests.js";

/**
 * @typedef {import("./explainer.js").Question & {ns: number, addsUp: boolean, sentence: string}} Stall
 * @typedef {{class: string, victims: string, stalls: Stall[]}} Incident
 * @typedef {{time: number, name: number, thread: number, actor: number}} Kill
 *
 * @typedef {object} Facts A name or label is a number: an index in `texts` plus 1, or 0.
 * @property {string} title
 * @property {string} path
 * @property {?string} os
 * @property {string} origin the window's start on the trace's clock
 * @property {number} length of the window
 * @property {number} traceLength
 * @property {number} switches
 * @property {number} switchesFromIdle
 * @property {number} lostEvents
 * @property {boolean} hasLoss
 * @property {boolean} hasWakeups
 * @property {number} grain shorter intervals are merged
 * @property {boolean} hasModule
 * @property {boolean} isExcerpt the module has only the window and what lies near it
 * @property {string[]} filters the words of the options that chose threads and CPUs
 * @property {string[]} readOptions and of those that say how to read the trace
 * @property {string[]} symbolOptions
 * @property {string[]} warnings
 * @property {number[]} cpuIsChosen
 * @property {string[]} tids
 * @property {number[]} threadNames
 * @property {number} threadCount in the window, chosen or not
 * @property {{pid: number, name: number, threads: number[]}[]} processes with the chosen threads
 * @property {number[]} details four texts for each: the reason, call, object and stack
 * @property {Incident[]} incidents
 * @property {number} unlistedThreads that stalled too
 * @property {Stall[]} unclassed
 * @property {number} unclassedCount
 * @property {number} stalledNs
 * @property {number} inferredNs
 * @property {number} unknownNs
 * @property {number} shortest
 * @property {boolean} everyWait
 * @property {Kill[]} kills
 * @property {import("./requests.js").Endpoint[]} endpoints
 * @property {number[]} requests
 * @property {number} slowRequest the length from which a request is slow
 * @property {import("./lanes.js").BoxSet[]} boxSets
 * @property {number} thinnedBoxes shorter than the grain, and left out
 * @property {number[][]} frequencies by CPU: a time and kHz for each change
 * @property {number[]} running over the window, in hundredths of a thread
 * @property {number[]} queued
 * @property {string[]} texts
 *
 * @typedef {import("./intervals.js").Series & {kind: "cpu" | "thread", index: number}} Track
 * @typedef {{kind: "frequency", starts: number[], khz: number[]}} Frequency
 *
 * @typedef {object} Trace
 * @property {Facts} facts
 * @property {bigint} origin
 * @property {import("./explainer.js").Explainer} explainer
 * @property {import("./intervals.js").Intervals} intervals
 * @property {Track[]} cpus
 * @property {Track[]} threads
 * @property {Map<number, import("./lanes.js").Lane[]>} lanes by owner
 * @property {Frequency[]} frequencies by CPU
 * @property {number} topKhz
 * @property {?import("./path.js").Path} path
 * @property {import("./requests.js").Requests} requests
 */

/** @param {string} base64 */
export async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {string} name */
function takePart(name) {
  const holder = byId(`${name}-part`);
  holder.remove();
  return inflate(holder.textContent ?? "");
}

/** @param {"cpu" | "thread"} kind @param {number} count @returns {Track[]} */
function makeTracks(kind, count) {
  const tracks = [];
  for (let index = 0; index < count; index++)
    tracks.push({ kind, index, first: 0, count: 0, sums: null });
  return tracks;
}

/** @param {number[]} changes @returns {Frequency} */
function readFrequency(changes) {
  const [starts, khz] = [0, 1].map((parity) => changes.filter((_, i) => i % 2 === parity));
  return { kind: "frequency", starts, khz };
}

/** @returns {Promise<Trace>} */
export async function loadTrace() {
  /** @type {Facts} */
  const facts = JSON.parse(new TextDecoder().decode(await takePart("facts")));
  const explainer = facts.hasModule
    ? await startModule(await takePart("module"), await takePart("image"), facts)
    : usePrepared(await takePart("tracks"), await takePart("answers"));
  const cpus = makeTracks("cpu", facts.cpuIsChosen.length);
  const threads = makeTracks("thread", facts.tids.length);
  const intervals = readIntervals(explainer.tracks, cpus.concat(threads));
  explainer.tracks = new Uint8Array();
  const lanes = new Map();
  for (const set of facts.boxSets.splice(0))
    lanes.set(set.owner, [...(lanes.get(set.owner) ?? []), ...stackBoxes(set)]);
  const frequencies = facts.frequencies.map(readFrequency);
  const topKhz = frequencies.flatMap(({ khz }) => khz).reduce((a, b) => Math.max(a, b), 1);
  const path = readPath(await takePart("path"));
  const origin = BigInt(facts.origin);
  const requests = readRequests(facts.requests.splice(0));
  return {
    requests,
    facts,
    origin,
    explainer,
    intervals,
    cpus,
    threads,
    lanes,
    frequencies,
    topKhz,
    path,
  };
}

/** Printable; empty for 0. @param {Trace} trace @param {number} number */
export function textOf({ facts }, number) {
  return number ? printable(facts.texts[number - 1]) : "";
}

/** @param {Trace} trace @param {number} thread */
export function nameOf(trace, thread) {
  return textOf(trace, trace.facts.threadNames[thread]) || "thread";
}

/** "audio (2050)". @param {Trace} trace @param {number} thread */
export function sayThread(trace, thread) {
  return `${nameOf(trace, thread)} (${trace.facts.tids[thread]})`;
}

/** What is recorded of the wait at that place. @param {Trace} trace @param {number} place */
export function detailAt(trace, place) {
  const at = 4 * trace.intervals.details[place];
  const [reason, call, object, stack] = trace.facts.details.slice(at, at + 4);
  return { reason, call, object, stack };
}
