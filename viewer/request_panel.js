// The panels of a service, and of one of its requests.
import { flameGraph } from "./flame.js";
import { button, byId, element, keepOrder, printable, sayCount, sayDuration } from "./format.js";
import { stepRequest } from "./latency.js";
import { commandLine, section, terminalLine, timeOption } from "./sections.js";
import { showAround } from "./state.js";
import { stallOptions } from "./wait_panel.js";
import { drawWaterfall } from "./waterfall.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./state.js").Selection} Selection
 * @typedef {import("./panel.js").Panel} Panel
 */

/** "158 requests, 2 open, p50 98.0 ms, p99 354.4 ms". @param {import("./requests.js").Endpoint} endpoint */
export function sayEndpointFigures({ count, openCount, p50, p99 }) {
  return [
    sayCount(count, "request"),
    ...(openCount ? [`${openCount.toLocaleString("en")} still open`] : []),
    ...Object.entries({ p50, p99 }).flatMap(([key, ns]) =>
      ns === undefined ? [] : `${key} ${sayDuration(ns)}`,
    ),
  ].join(", ");
}

/** @param {View} view @param {Selection} selection @returns {Panel} */
export function endpointPanel(view, selection) {
  const { facts } = view.trace;
  const endpoint = facts.endpoints[(selection.endpoint ?? 1) - 1];
  const takesFilter = (/** @type {number} */ i) =>
    !["--cpu", "--family"].includes(facts.filters[i - (i % 2)]);
  const command = commandLine(view, "requests", [
    ...facts.symbolOptions,
    ...facts.filters.filter((_, i) => takesFilter(i)),
    ...(facts.length < facts.traceLength ? timeOption(view, selection) : []),
    ...stallOptions({ shortest: facts.shortest, everyWait: false }),
  ]);
  const openSlowest = () => {
    stepRequest(view, "lengths", -1);
    byId("latency").focus({ preventScroll: true });
  };
  const sentence = endpoint.sentence && `; ${keepOrder(endpoint.sentence)}`;
  const slow = endpoint.slowCount ? `; ${endpoint.slowCount.toLocaleString("en")} slow` : "";
  return {
    heading: [element("b", printable(endpoint.name)), sentence],
    buttons: [button(openSlowest, "Its slowest request")],
    body: [
      element("p", `${sayEndpointFigures(endpoint)}${slow}.`),
      element(
        "p",
        "Click a dot in the chart at the top to see that request. In the chart, Enter takes the " +
          "slowest; ↓ and ↑ go to a faster or slower one, and ← and → to an earlier or later one.",
      ),
      section("The same in a shell", command),
    ],
  };
}

/** Those that the sentence names come first. @param {string} sentence @param {import("./explainer.js").StackFrame[]} frames */
function codeLine(sentence, frames) {
  const named = frames.filter((frame) => sentence.includes(frame.function));
  const shown = named.length ? named : frames.filter(({ file }) => file);
  const made = shown.map(({ function: name, file, line }) =>
    element(
      "code",
      element("b", printable(name)),
      file ? printable(` ${file}${line ? `:${line}` : ""}`) : "",
    ),
  );
  return made.length ? element("p.request-code", "Code: ", ...made) : "";
}

/** @param {View} view @param {Selection} selection @returns {Panel} */
export function requestPanel(view, selection) {
  const { answer, failure, trace } = view;
  const command = commandLine(view, "why", [
    ...trace.facts.symbolOptions,
    ...["--request", `${selection.request}`, ...stallOptions(trace.facts)],
  ]);
  const buttons = [
    button(() => stepRequest(view, "lengths", 1), "‹ Slower"),
    button(() => stepRequest(view, "lengths", -1), "Faster ›"),
    button(() => showAround(view, selection), "Zoom to it"),
  ];
  const name = trace.facts.endpoints[(selection.endpoint ?? 0) - 1]?.name;
  const index = trace.requests.numbers.indexOf(selection.request ?? 0);
  const open = trace.requests.areOpen[index] ? "still open after " : "";
  const length = `${open}${sayDuration(selection.end - selection.start)}`;
  const title = `${name ? `${printable(name)}, ` : ""}request ${selection.request}, ${length}`;
  if (!answer?.waterfall) {
    const reason = failure
      ? `There is no answer: ${failure}.`
      : "This page has answers only for each service's slowest requests. This command explains it:";
    const body = selection.thread
      ? [element("p", reason), command]
      : [element("p", "The trace shows no thread at work on this request.")];
    return { heading: [element("b", title)], buttons, body };
  }
  const flame = flameGraph(answer.folded);
  const text = element("pre", ...answer.text.trimEnd().split("\n").map(terminalLine));
  return {
    heading: [element("b", title), `: ${keepOrder(answer.sentence)}`],
    buttons,
    body: [
      codeLine(answer.sentence, answer.waterfall.code),
      drawWaterfall(view, selection, answer.waterfall),
      element("div.why", text),
      section("The same in a shell", command),
      flame ? section("Flame graph", flame) : "",
    ],
  };
}
