// Keeps the view in the address. Each change of the selection is a step in the browser's history.
import { byId } from "./format.js";
import { relist, select, showSpan, SUBJECTS } from "./state.js";

/** @typedef {import("./state.js").View} View */

const SUBJECT_KEYS = /** @type {(keyof typeof SUBJECTS)[]} */ (Object.keys(SUBJECTS));
const SELECTION_FIELDS = [...SUBJECT_KEYS, "why", "range"];

/** Marks the entries of the history that the page wrote, as against a link that was entered. */
const OWN_ENTRY = "whywait";
/** Browsers refuse many changes to the address in a short time, so small ones wait for a pause. */
const ADDRESS_PAUSE_MS = 100;

/** @type {?URLSearchParams} those of the last frame; null until an address that was read is drawn */
let drawnFields = null;
let addressTimer = 0;

/** @param {View} view */
function addressFields(view) {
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
    flag: view.flag !== null && `${view.flag}`,
    scroll: Math.round(view.listed.scroll),
    theme: view.theme,
  }).flatMap(([key, value]) => (value ? [[key, `${value}`]] : []));
  return new URLSearchParams(pairs);
}

/** @param {URLSearchParams} fields */
function replaceAddress(fields) {
  if (location.hash !== `#${fields}` || history.state !== OWN_ENTRY)
    history.replaceState(OWN_ENTRY, "", `#${fields}`);
}

/** To be called after each frame. @param {View} view */
export function writeAddress(view) {
  const [old, fields] = [drawnFields, addressFields(view)];
  if (`${old}` === `${fields}`) return;
  drawnFields = fields;
  clearTimeout(addressTimer);
  if (!old) {
    replaceAddress(fields);
  } else if (SELECTION_FIELDS.some((key) => old.get(key) !== fields.get(key))) {
    replaceAddress(old);
    history.pushState(OWN_ENTRY, "", `#${fields}`);
  } else {
    addressTimer = setTimeout(replaceAddress, ADDRESS_PAUSE_MS, fields);
  }
}

/**
 * Whatever does not fit this trace is ignored. Back and Forward leave the pins and the theme alone.
 * @param {View} view
 * @param {PopStateEvent} [move] in the history, unless the page is being opened
 */
export function readAddress(view, move) {
  clearTimeout(addressTimer);
  drawnFields = null;
  const { facts, threads, cpus } = view.trace;
  const fields = new URLSearchParams(location.hash.slice(1));
  const numbers = (/** @type {string} */ key) =>
    (fields.get(key)?.split("_") ?? []).map(parseFloat).filter(Number.isSafeInteger);
  const isThread = (/** @type {number} */ index) => index > 0 && index < threads.length;
  view.query = /** @type {HTMLInputElement} */ (byId("search")).value = fields.get("find") ?? "";
  view.foldsAll = fields.has("folded");
  view.toggledGroups = new Set(numbers("toggled"));
  view.listed.scroll = numbers("scroll")[0] ?? 0;
  if (move?.state !== OWN_ENTRY) {
    view.theme = ["light", "dark"].find((theme) => theme === fields.get("theme")) ?? "";
    view.pins = [
      ...numbers("pin").flatMap((index) => (isThread(index) ? [threads[index]] : [])),
      ...numbers("cpus").flatMap((index) => cpus[index] ?? []),
    ];
  }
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
  view.flag = numbers("flag").find((time) => time >= 0 && time <= facts.length) ?? null;
}
