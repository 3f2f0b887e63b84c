// Keeps the view in the address. Each new selection is a step in the browser's history.
import { byId } from "./format.js";
import { relist, select, showSpan, SUBJECTS } from "./state.js";

/** @typedef {import("./state.js").View} View */

const SUBJECT_KEYS = /** @type {(keyof typeof SUBJECTS)[]} */ (Object.keys(SUBJECTS));
const SELECTION_FIELDS = [...SUBJECT_KEYS, "why", "range"];

/** @param {View} view */
export function writeAddress(view) {
  const { selection } = view;
  const pins = (/** @type {string} */ kind) =>
    view.pins.flatMap((track) => (track.kind === kind ? [track.index] : [])).join("_");
  const pairs = Object.entries({
    from: `${Math.round(view.start)}`,
    to: `${Math.round(view.end)}`,
    ...Object.fromEntries(SUBJECT_KEYS.map((key) => [key, selection?.[key]])),
    [selection?.isRange ? "range" : "why"]: selection && `${selection.start}_${selection.end}`,
    pin: pins("thread"),
    cpus: pins("cpu"),
    folded: view.foldsAll && "all",
    toggled: [...view.toggledGroups].join("_"),
    find: view.query,
    scroll: Math.round(view.listed.scroll),
    theme: view.theme,
  }).flatMap(([key, value]) => (value ? [[key, `${value}`]] : []));
  const [old, fields] = [new URLSearchParams(location.hash.slice(1)), new URLSearchParams(pairs)];
  const isStep = selection && SELECTION_FIELDS.some((key) => old.get(key) !== fields.get(key));
  history[isStep ? "pushState" : "replaceState"](null, "", `#${fields}`);
}

/** Whatever does not fit this trace is ignored. @param {View} view */
export function readAddress(view) {
  const { facts, threads, cpus } = view.trace;
  const fields = new URLSearchParams(location.hash.slice(1));
  const numbers = (/** @type {string} */ key) =>
    (fields.get(key)?.split("_") ?? []).map(parseFloat).filter(Number.isSafeInteger);
  const isThread = (/** @type {number} */ index) => index > 0 && index < threads.length;
  view.query = /** @type {HTMLInputElement} */ (byId("search")).value = fields.get("find") ?? "";
  view.theme = ["light", "dark"].find((theme) => theme === fields.get("theme")) ?? "";
  view.foldsAll = fields.has("folded");
  view.toggledGroups = new Set(numbers("toggled"));
  view.listed.scroll = numbers("scroll")[0] ?? 0;
  view.pins = [
    ...numbers("pin").flatMap((index) => (isThread(index) ? [threads[index]] : [])),
    ...numbers("cpus").flatMap((index) => cpus[index] ?? []),
  ];
  const [[from = 0], [to = facts.length]] = [numbers("from"), numbers("to")];
  if (from < to) showSpan(view, from, to);
  else showSpan(view, 0, facts.length);
  relist(view);
  const isRange = fields.has("range");
  const [start, end] = numbers(isRange ? "range" : "why");
  const subjects = SUBJECT_KEYS.flatMap((key) => {
    const [number] = numbers(key);
    return number > 0 && number <= SUBJECTS[key](view.trace) ? [[key, number]] : [];
  });
  const fits = start < end && end > 0 && start < facts.length && (subjects.length || isRange);
  select(view, fits ? { thread: 0, ...Object.fromEntries(subjects), start, end, isRange } : null);
}
