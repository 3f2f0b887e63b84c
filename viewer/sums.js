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

/** The threads that the page's options and the search choose. @param {View} view */
function chosenThreads(view) {
  /** @type {number[]} */
  const threads = [];
  for (const process of view.trace.facts.processes.keys())
    for (const thread of matchingThreads(view, process)) threads.push(thread);
  return threads;
}

/** @param {import("./data.js").Trace} trace @param {number} thread @param {Selection} range */
function livesIn({ threads, intervals: { starts } }, thread, { start, end }) {
  const { first, count } = threads[thread];
  return count > 0 && starts[first] < end && starts[first + count] > start;
}

/**
 * The options that keep the chosen threads and leave out `others`, which had the same tids in the
 * range. Null if neither their pids nor their names tell them apart.
 * @param {import("./data.js").Facts} facts @param {number[]} chosen @param {number[]} others
 */
function optionsAgainst({ processes, threadNames, texts }, chosen, others) {
  if (!others.length) return [];
  const processOf = new Map(processes.flatMap((own) => own.threads.map((thread) => [thread, own])));
  if (!others.every((thread) => processOf.has(thread))) return null;
  const pidOf = (/** @type {number} */ thread) => processOf.get(thread)?.pid ?? -1;
  const pids = new Set(chosen.map(pidOf));
  const isFew = (/** @type {Set<number>} */ set) => set.size <= MOST_TID_RUNS;
  if (isFew(pids) && Math.min(...pids) > 0 && !others.some((thread) => pids.has(pidOf(thread))))
    return ["--pid", [...pids].join()];
  const names = new Set(chosen.map((thread) => threadNames[thread]));
  const isNamed = (/** @type {number} */ thread) =>
    names.has(threadNames[thread]) || names.has(processOf.get(thread)?.name ?? 0);
  const isPlain = (/** @type {number} */ name) =>
    name > 0 && /^[ -~]+$/.test(texts[name - 1]) && !/[*?[\\]/.test(texts[name - 1]);
  if (!isFew(names) || ![...names].every(isPlain) || others.some(isNamed)) return null;
  return [...names].flatMap((name) => ["--name", texts[name - 1]]);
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

/** The command that prints the same sums. @param {View} view @param {Selection} range @param {number[]} threads */
function sumsCommand(view, range, threads) {
  const { trace } = view;
  const { facts } = trace;
  if (threads.length === facts.threadCount)
    return commandLine(view, "threads", timeOption(view, range));
  const tids = new Set(threads.map((thread) => facts.tids[thread]));
  const runs = tidRuns(tids);
  if (runs.length > MOST_TID_RUNS)
    return element("p", "These threads are too many to name in a command.");
  const chosen = new Set(threads);
  const others = [...facts.tids.keys()].filter(
    (i) => i && !chosen.has(i) && tids.has(facts.tids[i]) && livesIn(trace, i, range),
  );
  const narrowing = optionsAgainst(facts, threads, others);
  if (!narrowing)
    return element("p", "No command chooses these threads alone, since others reuse their ids.");
  return commandLine(view, "threads", [
    "--tid",
    runs.join(),
    ...narrowing,
    ...timeOption(view, range),
  ]);
}

/** The range's own thread comes first, then the busiest. @param {View} view @param {Selection} range @param {number[]} threads */
function sumsTable({ trace }, range, threads) {
  const { thread: own, start, end } = range;
  let alive = 0;
  const total = STATES.map(() => 0);
  /** @type {{thread: number, ns: number[], rank: number}[]} */
  const lines = [];
  for (const thread of threads) {
    if (!livesIn(trace, thread, range)) continue;
    const ns = timeByState(trace.intervals, trace.threads[thread], start, end);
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
  const threads = chosenThreads(view);
  const parts = threads.length
    ? [sumsTable(view, range, threads), sumsCommand(view, range, threads)]
    : [element("p", "No thread matches.")];
  return Object.assign(section("Time by state", ...parts), { id: "sums" });
}

/** Makes the panel's sums, if it has any, follow a new search. @param {View} view */
export function refillSums(view) {
  if (view.selection)
    document.getElementById("sums")?.replaceWith(sumsSection(view, view.selection));
}
