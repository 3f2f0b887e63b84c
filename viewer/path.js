// The critical path of a command, which src/report/view/view_path.c writes.
import { keepOrder, sayDuration } from "./format.js";
import { indexAt } from "./intervals.js";

/**
 * @typedef {import("./explainer.js").Question} Question
 *
 * @typedef {object} StepFacts as in a row of `whywait path`
 * @property {string} sentence
 * @property {number} running
 * @property {number} queued
 * @property {{slack: number, pid: number, name: string}} [rival] the next-longest branch
 * @typedef {Question & StepFacts} Step
 *
 * @typedef {object} Path It is written as `headline`, an empty line, `text`, a form feed and JSON.
 * @property {string} headline
 * @property {string} text its longest processes, with a terminal's escapes for emphasis
 * @property {number} start
 * @property {number} end
 * @property {boolean} leads it comes before the stalls, and the page opens on it
 * @property {number} family the --family that gives this text, or 0
 * @property {number} limit and the --limit
 * @property {Step[]} steps by time
 * @property {number[]} starts of the steps
 */

/** @param {Uint8Array} part @returns {?Path} */
export function readPath(part) {
  if (!part.length) return null;
  const [printed, json] = new TextDecoder().decode(part).split("\f");
  const [headline, text] = printed.trimEnd().split("\n\n");
  /** @type {Path} */
  const path = JSON.parse(json);
  return { ...path, headline, text, starts: path.steps.map(({ start }) => start) };
}

/** The step that is exactly this time of this thread. @param {import("./data.js").Trace} trace @param {Question} question */
export function stepAt({ path }, { thread, start, end }) {
  const step = path?.steps[indexAt(path.starts, start)];
  return step?.thread === thread && step.start === start && step.end === end ? step : null;
}

/** Its cause, and then further facts. @param {Step} step */
export function sayStep({ start, end, sentence, running, queued, rival }) {
  const lines = [sentence, `running ${sayDuration(running)}, CPU queue ${sayDuration(queued)}`];
  if (rival && rival.slack < end - start) {
    const branch = `the next-longest branch is ${rival.name} (${rival.pid})`;
    lines.push(`a gain may stop at ${sayDuration(rival.slack)}: ${branch}`);
  }
  return lines.map(keepOrder);
}
