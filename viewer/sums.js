// The table of a range: each thread's time by state.
import { sayThread } from "./data.js";
import { appendSome, element, sayCount, sayDuration } from "./format.js";
import { SLEEPING, STATES, timeByState, UNKNOWN } from "./intervals.js";
import { matchingThreads } from "./rows.js";
import { commandLine, section, timeOption } from "./sections.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./state.js").Selection} Selection
 */

const FIRST_SUMS = 50;
/** With more ids or runs of ids, a command would fill the panel. */
const MOST_TID_RUNS = 300;

/**
 * The threads that the page's options and the search choose, and any that reuse one of their tids,
 * since a command cannot tell those apart. `tids` is null if all are chosen.
 * @param {View} view
 */
function chosenThreads(view) {
  const { facts } = view.trace;
  /** @type {number[]} */
  const threads = [];
  for (const process of facts.processes.keys())
    for (const thread of matchingThreads(view, process)) threads.push(thread);
  if (threads.length === facts.threadCount) return { threads, tids: null };
  const tids = new Set(threads.map((thread) => facts.tids[thread]));
  return { threads: [...facts.tids.keys()].filter((i) => i && tids.has(facts.tids[i])), tids };
}

/** As in "7", "9-12". @param {Set<string>} tids */
function tidRuns(tids) {
  const sorted = BigInt64Array.from(tids, BigInt).sort();
  const runs = [];
  for (let first = 0, last = 0; last < sorted.length; last++) {
    if (sorted[last + 1] === sorted[last] + 1n) continue;
    runs.push(first === last ? `${sorted[last]}` : `${sorted[first]}-${sorted[last]}`);
    first = last + 1;
  }
  return runs;
}

/** The command that prints the same sums. @param {View} view @param {Selection} range @param {?Set<string>} tids */
function sumsCommand(view, range, tids) {
  const runs = tids ? tidRuns(tids) : [];
  if (runs.length > MOST_TID_RUNS)
    return element("p", "These threads are too many to name in a command.");
  const filter = tids ? ["--tid", runs.join()] : [];
  return commandLine(view, "threads", [...filter, ...timeOption(view, range)]);
}

/** The range's own thread comes first, then the busiest. @param {View} view @param {Selection} range @param {number[]} threads */
function sumsTable({ trace }, { thread: own, start, end }, threads) {
  let alive = 0;
  const total = STATES.map(() => 0);
  /** @type {{thread: number, ns: number[], rank: number}[]} */
  const lines = [];
  for (const thread of threads) {
    const track = trace.threads[thread];
    const { starts } = trace.intervals;
    if (!track.count || starts[track.first] >= end || starts[track.first + track.count] <= start)
      continue;
    const ns = timeByState(trace.intervals, track, start, end);
    alive++;
    let busy = 0;
    ns.forEach((part, state) => {
      total[state] += part;
      if (state !== SLEEPING && state !== UNKNOWN) busy += part;
    });
    if (busy || thread === own) lines.push({ thread, ns, rank: thread === own ? Infinity : busy });
  }
  lines.sort((a, b) => b.rank - a.rank);
  const states = [...STATES.keys()].filter((state) => total[state] > 0);
  /** @type {(title: string, ns: number[]) => HTMLElement} */
  const line = (title, ns) =>
    element(
      "tr",
      element("th", title),
      ...states.map((state) => element("td", ns[state] ? sayDuration(ns[state], 3) : "")),
    );
  const table = element(
    "table",
    element("tr", element("th"), ...states.map((state) => element("th", STATES[state]))),
    line(`all (${sayCount(alive, "thread")})`, total),
  );
  const show = (/** @type {typeof lines[0]} */ { thread, ns }) =>
    line(sayThread(trace, thread), ns);
  appendSome(table, lines, show, FIRST_SUMS, (more) => element("tr", element("th", more)));
  if (trace.facts.grain) {
    const error = sayDuration(2 * trace.facts.grain);
    const caveat = `Where an edge cuts a merged block, a thread's sums may be off by up to ${error}.`;
    table.prepend(element("caption", caveat));
  }
  return table;
}

/** @param {View} view @param {Selection} range */
export function sumsSection(view, range) {
  const { threads, tids } = chosenThreads(view);
  const parts = threads.length
    ? [sumsTable(view, range, threads), sumsCommand(view, range, tids)]
    : [element("p", "No thread matches.")];
  return Object.assign(section("Time by state", ...parts), { id: "sums" });
}

/** Makes the panel's sums, if it has any, follow a new search. @param {View} view */
export function refillSums(view) {
  if (view.selection)
    document.getElementById("sums")?.replaceWith(sumsSection(view, view.selection));
}
