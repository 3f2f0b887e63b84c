// A kill as a selection: the time that led up to it.
import { nameOf, textOf } from "./data.js";
import { button, element, sayClock, sayDuration } from "./format.js";
import { showAround } from "./state.js";
import { sumsSection } from "./sums.js";

/**
 * @typedef {import("./data.js").Trace} Trace
 * @typedef {import("./data.js").Kill} Kill
 */

const BEFORE_KILL = 100e6;

/** @param {Trace} trace @param {Kill} kill */
export function killSelection({ facts }, kill) {
  const [start, end] = [Math.max(kill.time - BEFORE_KILL, 0), Math.max(kill.time, 1)];
  return { thread: 0, kill: facts.kills.indexOf(kill) + 1, start, end };
}

/** @param {Trace} trace @param {Kill} kill */
export function sayKill(trace, { actor }) {
  return `out of memory${actor ? `, triggered by ${nameOf(trace, actor)}` : ""}`;
}

/**
 * @param {import("./state.js").View} view
 * @param {import("./state.js").Selection} selection
 * @param {Kill} kill
 * @returns {import("./panel.js").Panel}
 */
export function killPanel(view, selection, kill) {
  const { trace } = view;
  const title = `${textOf(trace, kill.name)} was killed at ${sayClock(trace.origin, kill.time)}`;
  return {
    heading: [element("b", title), `: ${sayKill(trace, kill)}`],
    buttons: [button(() => showAround(view, selection), "Zoom to it")],
    body: [
      element("p", `In the ${sayDuration(selection.end - selection.start)} before:`),
      sumsSection(view, selection),
    ],
  };
}
