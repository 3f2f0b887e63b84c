// Draws one request as steps over its time. src/report/view/waterfall.c finds them.
import { nameOf, sayThread } from "./data.js";
import { button, byId, element, printable, sayCount, sayDuration } from "./format.js";
import { selectAndShow } from "./state.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./state.js").Selection} Selection
 * @typedef {import("./explainer.js").Question & {text: string, ns: number, boxes: number[]}} Step
 *   its question is the wait that it leads to, and each box is a start and an end
 * @typedef {Step & {parent: number, count: number, queued?: number, queuedBoxes: number[]}} Tier
 *   the like calls that were made for its parent. Only a server that is recorded has `queued`.
 *
 * @typedef {object} Waterfall
 * @property {Tier[]} tiers the first is the request itself
 * @property {number} callsLeftOut
 * @property {Step[]} causes the way from the tiers to the cause, which is the last; none for N+1
 * @property {import("./explainer.js").StackFrame[]} code the programs' own functions on that way
 */

const BAR_STEPS = 500;

/** Boxes that touch at the bar's resolution are joined, so their number is bounded.
 * @param {Selection} request @param {number[]} boxes @param {string} kind */
function barBoxes({ start, end }, boxes, kind) {
  const stepOf = (/** @type {number} */ time) => ((time - start) / (end - start)) * BAR_STEPS;
  // Queueing is drawn over serving, so many short boxes of it must not grow.
  const [down, up] = kind === "queued" ? [Math.round, Math.round] : [Math.floor, Math.ceil];
  const filled = new Uint8Array(BAR_STEPS);
  for (let i = 0; i < boxes.length; i += 2) {
    const [from, to] = [down(stepOf(boxes[i])), up(stepOf(boxes[i + 1]))];
    filled.fill(1, Math.max(from, 0), Math.max(to, 0));
  }
  return [...filled.join("").matchAll(/1+/g)].map(({ index, 0: run }) => {
    const box = element(`i.${kind}`);
    box.style.left = `${(100 * index) / BAR_STEPS}%`;
    box.style.width = `${(100 * run.length) / BAR_STEPS}%`;
    return box;
  });
}

/** @type {(view: View, request: Selection, step: Step, depth: number, figures: string, boxes: Node[]) => HTMLElement} */
function stepRow(view, { endpoint }, { thread, start, end, text }, depth, figures, boxes) {
  const goToWait = () => {
    selectAndShow(view, { thread, start, end, endpoint });
    byId("detail").focus({ preventScroll: true });
  };
  const name = element("span", printable(text));
  name.style.paddingLeft = `${Math.min(depth, 8) * 12}px`;
  const row = button(goToWait, name, element("span.bar", ...boxes), element("small", figures));
  row.dataset.step = "";
  if (thread && start < end) row.title = `Explain ${sayThread(view.trace, thread)} at that time`;
  else row.setAttribute("disabled", "");
  return row;
}

/** @param {Tier} tier */
function sayTier({ count, ns, queued }) {
  const calls = count > 1 ? `${sayCount(count, "call")}: ` : "";
  if (queued === undefined) return `${calls}${sayDuration(ns)}`;
  return `${calls}queued ${sayDuration(queued)}, served ${sayDuration(ns - queued)}`;
}

/** @param {View} view @param {Selection} request @param {Waterfall} waterfall */
export function drawWaterfall(view, request, { tiers, causes, callsLeftOut }) {
  const firstStart = (/** @type {Tier} */ { boxes }) =>
    boxes.reduce((a, b) => Math.min(a, b), Infinity);
  /** @type {(tier: Tier, depth: number) => HTMLElement[]} */
  const tierRows = (tier, depth) => [
    stepRow(view, request, tier, depth, sayTier(tier), [
      ...barBoxes(request, tier.boxes, tier.queued === undefined ? "called" : "served"),
      ...barBoxes(request, tier.queuedBoxes, "queued"),
    ]),
    ...tiers
      .filter(({ parent }) => tiers[parent] === tier)
      .sort((a, b) => firstStart(a) - firstStart(b))
      .flatMap((child) => tierRows(child, depth + 1)),
  ];
  const causeRows = causes.map((step, i) => {
    const figures = `${sayDuration(step.ns)}${i === causes.length - 1 ? ", the cause" : ""}`;
    const text = `${nameOf(view.trace, step.thread)}: ${step.text}`;
    return stepRow(
      view,
      request,
      { ...step, text },
      i,
      figures,
      barBoxes(request, step.boxes, "cause"),
    );
  });
  const key = ["queued", "served"].flatMap((kind) => [element(`i.${kind}`), `${kind} `]);
  return element(
    "div.waterfall",
    element("h3", "Tiers ", element("small", ...key)),
    ...tierRows(tiers[0], 0),
    callsLeftOut ? element("p", `${sayCount(callsLeftOut, "more call")} not drawn`) : "",
    causes.length ? element("h3", "The way to the cause") : "",
    ...causeRows,
  );
}
