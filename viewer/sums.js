// The table of a range: each thread's time by state.
import { sayThread } from "./data.js";
import { appendSome, element, sayCount, sayDuration } from "./format.js";
import { SLEEPING, STATES, timeByState, UNKNOWN } from "./intervals.js";
import { matchingThreads } from "./rows.js";

const FIRST_SUMS = 50;

/**
 * It covers the threads that match the search. The range's own comes first, then the busiest.
 * @param {import("./state.js").View} view
 * @param {import("./state.js").Selection} range
 */
export function sumsTable(view, { thread: own, start, end }) {
  const { trace } = view;
  const threads = trace.facts.processes.flatMap((_, process) => matchingThreads(view, process));
  const total = STATES.map(() => 0);
  /** @type {{thread: number, ns: number[], rank: number}[]} */
  const lines = [];
  for (const thread of threads) {
    const ns = timeByState(trace.intervals, trace.threads[thread], start, end);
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
    line(`all (${sayCount(threads.length, "thread")})`, total),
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
