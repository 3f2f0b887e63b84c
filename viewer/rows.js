// Which rows the two panes have: the pinned ones above, and all that match the search below.
import { nameOf, textOf } from "./data.js";
import { CPU_RUN, indexAt } from "./intervals.js";
import { laneMatches } from "./lanes.js";

/**
 * @typedef {import("./data.js").Track} Track
 * @typedef {import("./state.js").View} View
 * @typedef {{kind: "group", process: number, count: number, folded: boolean}} Group
 * @typedef {{kind: "remark", text: string}} Remark
 * @typedef {Track | Group | Remark | import("./lanes.js").Lane | import("./data.js").Frequency} Row
 */

/** These stand for groups of CPUs where an index in the facts' processes is expected. */
const [CPU_GROUP, EMPTY_CPU_GROUP] = [-1, -2];
/** @type {Remark} leaves room for arrows */
const GAP = { kind: "remark", text: "" };
/** @type {number[]} */
const NO_THREADS = [];

/** @param {import("./data.js").Trace} trace @param {Row} row */
export function titleOf(trace, row) {
  if (row.kind === "group") {
    if (row.process === CPU_GROUP) return "CPUs";
    if (row.process === EMPTY_CPU_GROUP) return "CPUs with no thread seen";
    const { pid, name } = trace.facts.processes[row.process];
    if (pid >= 0 && isAlone(trace, row.process)) return "Processes of one thread";
    return pid < 0 ? "Threads" : `${textOf(trace, name) || "process"} (${pid})`;
  }
  if (row.kind === "remark") return row.text;
  if (row.kind === "lane") {
    if (row.deeperLabels.length) return `${row.deeperLabels.length} more lie deeper`;
    return row.title && row.owner ? `${row.title} of ${nameOf(trace, row.owner)}` : row.title;
  }
  if (row.kind === "frequency") return "frequency";
  return row.kind === "cpu" ? `CPU ${row.index}` : nameOf(trace, row.index);
}

/** What stands for a thread's lanes among the toggled groups. @param {number} thread */
function laneGroup(thread) {
  return EMPTY_CPU_GROUP - 1 - thread;
}

/** @param {View} view @param {number} group */
function isFolded({ foldsAll, toggledGroups }, group) {
  return foldsAll !== toggledGroups.has(group);
}

/** Folded, a thread keeps one: that of its frames, or else of its outermost markers. @param {View} view @param {number} thread */
function shownLanes(view, thread) {
  const lanes = view.trace.lanes.get(thread) ?? [];
  if (!isFolded(view, laneGroup(thread))) return lanes;
  const frames = lanes.find(({ title }) => title === "frames");
  return frames ? [frames] : lanes.filter(({ title }) => title).slice(-1);
}

/** What a click on the row's title folds or unfolds; null if nothing. @param {View} view @param {Row} row */
export function foldOf(view, row) {
  if (row.kind === "group") return { group: row.process, folded: row.folded };
  if (row.kind !== "lane" || view.trace.lanes.get(row.owner)?.length === 1) return null;
  const group = laneGroup(row.owner);
  return shownLanes(view, row.owner)[0] === row ? { group, folded: isFolded(view, group) } : null;
}

/** @param {View} view @param {Track} track @param {Row[]} rows gets it, with what is drawn beside it */
function addTrack(view, track, rows) {
  const { trace } = view;
  if (track.kind === "thread" && trace.lanes.has(track.index))
    rows.push(...shownLanes(view, track.index));
  rows.push(track);
  if (track.kind === "cpu" && trace.frequencies[track.index]?.starts.length)
    rows.push(trace.frequencies[track.index]);
}

/** The chain of the answer, and then what the user pinned. @param {View} view */
export function pinnedRows(view) {
  const { trace, answer, selection } = view;
  /** @type {Row[]} */
  const rows = [];
  if (answer && selection) {
    const isInSelection = (/** @type {import("./lanes.js").Lane} */ { starts, ends }) => {
      const box = indexAt(starts, selection.end - 1);
      return starts[box] < selection.end && ends[box] > selection.start;
    };
    rows.push(...shownLanes(view, selection.thread).filter(isInSelection).slice(0, 3));
    const woken = new Set(answer.wakes.map((wake) => wake.to));
    for (const thread of answer.pinned)
      rows.push(trace.threads[thread], ...(woken.has(thread) ? [GAP] : []));
    if (trace.cpus[answer.cause.cpu]) addTrack(view, trace.cpus[answer.cause.cpu], rows);
  }
  const kill = selection?.kill && trace.facts.kills[selection.kill - 1];
  for (const thread of new Set(kill ? [kill.thread, kill.actor] : []))
    if (thread) addTrack(view, trace.threads[thread], rows);
  for (const track of view.pins) if (!rows.includes(track)) addTrack(view, track, rows);
  return rows;
}

/** @param {import("./data.js").Trace} trace @param {import("./search.js").Search} search @param {number} thread */
function threadMatches({ facts, lanes }, search, thread) {
  return (
    search.matchesText(facts.threadNames[thread]) ||
    search.hasTid(facts.tids[thread]) ||
    Boolean(lanes.get(thread)?.some((lane) => laneMatches(lane, search)))
  );
}

/** The chosen threads of a process that match the search. @param {View} view @param {number} process */
export function matchingThreads({ trace, search }, process) {
  const { pid, name, threads } = trace.facts.processes[process];
  if (!search || search.matchesText(name) || (search.ids.size && search.ids.has(`${pid}`)))
    return threads;
  // A list for each of 500,000 processes would keep the garbage collector busy.
  if (threads.length === 1) return threadMatches(trace, search, threads[0]) ? threads : NO_THREADS;
  // So would one that grows step by step, as with `filter`.
  const found = threads.slice();
  let count = 0;
  for (let i = 0; i < threads.length; i++)
    if (threadMatches(trace, search, threads[i])) found[count++] = threads[i];
  found.length = count;
  return found;
}

/** @param {import("./data.js").Trace} trace @param {Track} cpu */
function ranThread({ intervals }, { first, count }) {
  return intervals.kinds.subarray(first, first + count).some((kind) => (kind & 7) === CPU_RUN);
}

/** @param {View} view */
export function listedRows(view) {
  const { trace, search } = view;
  /** @type {Row[]} */
  const rows = search ? [] : [...shownLanes(view, 0)];
  /** @type {?Group} */
  let group = null;
  /** @param {number} process @param {Track[]} tracks @param {number[]} indexes in `tracks` */
  const addGroup = (process, tracks, indexes, joinsLast = false) => {
    if (!group || !joinsLast) {
      const folded = isFolded(view, process);
      rows.push((group = { kind: "group", process, count: 0, folded }));
    }
    group.count += indexes.length;
    if (!group.folded) for (const index of indexes) addTrack(view, tracks[index], rows);
  };
  const cpus = [...trace.cpus.keys()].filter(
    (index) => trace.facts.cpuIsChosen[index] && (!search || search.matches(`CPU ${index}`)),
  );
  const used = cpus.filter((index) => ranThread(trace, trace.cpus[index]));
  const empty = cpus.filter((index) => !used.includes(index));
  if (used.length) addGroup(CPU_GROUP, trace.cpus, used);
  let lastWasAlone = false;
  trace.facts.processes.forEach((_, process) => {
    const threads = matchingThreads(view, process);
    if (!threads.length) return;
    const alone = isAlone(trace, process);
    addGroup(process, trace.threads, threads, lastWasAlone && alone);
    lastWasAlone = alone;
  });
  if (empty.length) addGroup(EMPTY_CPU_GROUP, trace.cpus, empty);
  if (!rows.length || !trace.facts.processes.length)
    rows.push({ kind: "remark", text: "No thread matches" });
  return rows;
}

/**
 * Whether the process has one thread, of its own name. Neighbours of this kind share a heading.
 * @param {import("./data.js").Trace} trace
 * @param {number} process
 */
function isAlone({ facts }, process) {
  const { name, threads } = facts.processes[process];
  return threads.length === 1 && (!name || name === facts.threadNames[threads[0]]);
}
