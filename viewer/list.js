// The list beside the tracks: kills, incidents with their stalls, and waits of unknown kind.
import { nameOf, sayThread, textOf } from "./data.js";
import { isSameQuestion } from "./explainer.js";
import { appendSome, button, byId, element, keepOrder, sayCount, sayDuration } from "./format.js";
import { killSelection, sayKill } from "./kill.js";
import { selectAndShow } from "./state.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./data.js").Stall} Stall
 */

const FIRST_ENTRIES = 20;
/** @type {Map<HTMLElement, Stall>} the entries that have been made */
const entries = new Map();
/** @type {Map<HTMLElement, number>} */
const killEntries = new Map();

/** @param {HTMLElement} child */
function listItem(child) {
  return element("li", child);
}

/** @type {(onclick: () => void, figure: string, title: string, sentence: string) => HTMLElement} */
function makeEntry(onclick, figure, title, sentence) {
  const parts = [element("time", figure), element("b", title), element("span", sentence)];
  return Object.assign(button(onclick, ...parts), { className: "entry" });
}

/** @param {View} view @param {Stall} stall @param {string} title */
function stallEntry(view, stall, title, preface = "") {
  const choose = () => selectAndShow(view, stall);
  const sentence = `${preface}${stall.addsUp ? "in all: " : ""}${keepOrder(stall.sentence)}`;
  const made = makeEntry(choose, sayDuration(stall.ns), title, sentence);
  entries.set(made, stall);
  return made;
}

/** @param {View} view @param {import("./data.js").Incident} incident */
function incidentItem(view, incident) {
  const kind = { queueing: "ordinary queueing", housekeeping: "housekeeping" }[incident.class];
  const [lead, ...others] = kind
    ? [...incident.stalls].sort((a, b) => b.ns - a.ns)
    : incident.stalls;
  const isSummedUp = kind && others.length;
  const title = isSummedUp ? sayCount(others.length + 1, "thread") : keepOrder(incident.victims);
  const preface = isSummedUp ? `${kind}; at worst ${nameOf(view.trace, lead.thread)}: ` : "";
  const item = listItem(stallEntry(view, lead, title, preface));
  if (!others.length) return item;
  const rest = others.map((stall) => stallEntry(view, stall, sayThread(view.trace, stall.thread)));
  const summary = element("summary", sayCount(others.length, "more thread"));
  item.append(element("details", summary, ...rest));
  return item;
}

/** @param {View} view @param {import("./data.js").Kill} kill */
function killItem(view, kill) {
  const { trace } = view;
  const selection = killSelection(trace, kill);
  const choose = () => selectAndShow(view, selection);
  const made = makeEntry(choose, "killed", textOf(trace, kill.name), sayKill(trace, kill));
  killEntries.set(made, selection.kill);
  return listItem(made);
}

/** @param {View} view @param {import("./path.js").Path} path */
function pathItem(view, { start, end, headline }) {
  const choose = () => selectAndShow(view, { thread: 0, path: 1, start, end });
  const made = makeEntry(choose, sayDuration(end - start), "critical path", keepOrder(headline));
  return listItem(Object.assign(made, { id: "path-entry" }));
}

/** @param {View} view */
export function fillList(view) {
  const { facts } = view.trace;
  const [kills, incidents, unclassed] = ["kills", "stalls", "unclassed"].map(byId);
  const remark = (/** @type {string} */ text) => element("li.remark", text);
  const { path } = view.trace;
  if (path) (path.leads ? kills : unclassed).append(pathItem(view, path));
  appendSome(kills, facts.kills, (kill) => killItem(view, kill), 3, listItem);
  appendSome(incidents, facts.incidents, (one) => incidentItem(view, one), FIRST_ENTRIES, listItem);
  const among = facts.filters.length ? " among the chosen threads and CPUs" : "";
  if (!facts.processes.length) incidents.append(remark("No thread matches the page's options."));
  else if (!facts.incidents.length)
    incidents.append(remark(`No stall of ${sayDuration(facts.shortest)} or more${among}.`));
  if (facts.unlistedThreads)
    unclassed.append(remark(`${sayCount(facts.unlistedThreads, "more thread")} stalled less.`));
  if (!facts.unclassedCount) return;
  const more = facts.unclassedCount - facts.unclassed.length;
  unclassed.append(
    remark(`${sayCount(facts.unclassedCount, "thread")} had a wait that may be only idleness:`),
    ...facts.unclassed.map((stall) =>
      listItem(stallEntry(view, stall, nameOf(view.trace, stall.thread))),
    ),
    more ? remark(`and ${more} more`) : "",
  );
}

/** Marks the entry of the selected stall, or of another occurrence of it, and scrolls there. @param {View} view */
export function markEntry({ trace, selection, answer }) {
  for (const [entry, kill] of killEntries)
    entry.setAttribute("aria-current", `${kill === selection?.kill}`);
  const isSelected = (/** @type {Stall} */ stall) =>
    stall.thread === selection?.thread &&
    (isSameQuestion(stall, selection) ||
      !!answer?.occurrences.some(({ end }) => end === stall.end));
  document.getElementById("path-entry")?.setAttribute("aria-current", `${!!selection?.path}`);
  const wanted = trace.facts.incidents.findIndex(({ stalls }) => stalls.some(isSelected));
  const list = byId("stalls");
  while (wanted >= list.querySelectorAll(":scope > li:not(.more)").length)
    /** @type {HTMLElement} */ (list.querySelector(".more button")).click();
  for (const [entry, stall] of entries) {
    const isCurrent = isSelected(stall);
    entry.setAttribute("aria-current", `${isCurrent}`);
    if (!isCurrent) continue;
    entry.closest("details")?.setAttribute("open", "");
    // Only the list scrolls, and not a page that is zoomed in.
    const [box, frame] = [entry, byId("list")].map((part) => part.getBoundingClientRect());
    if (box.top < frame.top || box.bottom > frame.bottom)
      byId("list").scrollTop += box.top - frame.top - Math.max(frame.height - box.height, 0) / 2;
  }
}
