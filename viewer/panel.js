// The panel under the tracks, which says why.
import { sayThread } from "./data.js";
import { flameGraph } from "./flame.js";
import {
  button,
  byId,
  element,
  keepOrder,
  printable,
  sayClock,
  sayDuration,
  shellWord,
} from "./format.js";
import { currentOccurrence, select, showAround, showSpan, stepOccurrence } from "./state.js";
import { sumsTable } from "./sums.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./state.js").Selection} Selection
 * @typedef {import("./explainer.js").Answer} Answer
 */

const DEFAULT_SHORTEST = 5e6;

/** The options that choose this time. @param {View} view @param {Selection} selection */
function timeOption({ trace }, { start, end }) {
  const exact = (/** @type {number} */ time) => sayClock(trace.origin, time, 9).replace(/000$/, "");
  return ["--time", `${exact(start)},${exact(end)}`];
}

/** @param {View} view @param {string} name @param {string[]} options */
function commandLine({ trace: { facts } }, name, options) {
  const words = ["whywait", name, facts.path, ...facts.readOptions, ...options];
  return element("code.command", printable(words.map(shellWord).join(" ")));
}

/** The command that prints the answer's text. @param {View} view @param {Selection} selection */
function whyCommand(view, selection) {
  const { facts } = view.trace;
  const { shortest, everyWait } = view.answer ?? facts;
  return commandLine(view, "why", [
    ...facts.symbolOptions,
    ...["--tid", facts.tids[selection.thread], ...timeOption(view, selection)],
    ...(shortest === DEFAULT_SHORTEST ? [] : ["--min", `${shortest}ns`]),
    ...(everyWait ? ["--all"] : []),
  ]);
}

/** @type {Record<string, string>} the tag for each of a terminal's styles */
const STYLE_TAGS = { 0: "span", 1: "b", 2: "small" };

/** A line that is too long wraps under its own words. @param {string} line */
function terminalLine(line) {
  const [plain, ...pieces] = keepOrder(line).split("\x1b[");
  const styled = pieces.map((piece) => {
    const end = piece.indexOf("m");
    return element(STYLE_TAGS[piece.slice(0, end)] ?? "em", piece.slice(end + 1));
  });
  const made = element("div", plain, ...styled, "\n");
  const lead = /^ *[\d.]+ \w+ +[\d.]+% +/.exec(plain)?.[0].length ?? plain.search(/\S|$/) + 2;
  made.style.paddingLeft = `${lead}ch`;
  made.style.textIndent = `-${lead}ch`;
  return made;
}

/** For one wait, its tree comes first, without the line that the heading has. @param {string} text @param {boolean} treeLeads */
function whyText(text, treeLeads) {
  const paragraphs = text.trimEnd().split("\n\n");
  const made = paragraphs.map((lines) => element("pre", ...lines.split("\n").map(terminalLine)));
  return element(treeLeads && made.length === 2 ? "div.why one-wait" : "div.why", ...made);
}

/** @param {Answer} answer @param {Selection} selection */
function isOneWait({ wait }, { start, end }) {
  return wait?.start === start && wait.end === end;
}

/** @param {string} title @param {...(Node | string)} children */
function section(title, ...children) {
  return element("section", element("h3", title), ...children);
}

/** @param {NonNullable<Answer["wait"]>} wait */
function factsSection({ call, object, code, span }) {
  const facts = Object.entries({ call, object, code, marker: span }).flatMap(([key, text]) =>
    text ? [element("dt", key), element("dd", printable(text))] : [],
  );
  return facts.length ? [section("The wait", element("dl", ...facts))] : [];
}

/** @param {string} title @param {import("./explainer.js").StackFrame[]} frames */
function stackSection(title, frames = []) {
  const lines = frames.map(({ function: name, file, line }) =>
    printable(file ? `${name}  ${file}:${line}` : name),
  );
  return lines.length ? [section(title, element("pre.stack", lines.join("\n")))] : [];
}

/** @param {View} view @param {Selection} selection */
function panelButtons(view, selection) {
  const { answer, trace } = view;
  const { hasModule, length } = trace.facts;
  const made = [];
  if (answer && answer.occurrences.length > 1) {
    const [known, all] = [answer.occurrences.length, answer.occurrenceCount];
    const sample = known < all ? `, a sample of ${all.toLocaleString("en")}` : "";
    made.push(
      button(() => stepOccurrence(view, -1), "‹ Previous"),
      element("span.occurrence", `${currentOccurrence(view) + 1 || "–"} of ${known}${sample}`),
      button(() => stepOccurrence(view, 1), "Next ›"),
    );
  }
  made.push(button(() => showAround(view, selection), "Zoom to it"));
  const selectAll = () => {
    showSpan(view, 0, length);
    select(view, { thread: selection.thread, start: 0, end: length });
  };
  if (selection.thread && hasModule) made.push(button(selectAll, "All its time"));
  return element("nav", ...made);
}

/** @param {View} view @param {Selection} selection */
function panelHeading({ trace, answer }, { thread, start, end }) {
  const extent = `${sayDuration(end - start)} from ${sayClock(trace.origin, start)}`;
  const title = element("b", thread ? `${sayThread(trace, thread)}, ${extent}` : extent);
  const isPart = answer?.wait && !isOneWait(answer, { thread, start, end });
  const sentence = answer ? `${isPart ? "; at worst" : ""}: ${keepOrder(answer.sentence)}` : "";
  return element("h2", title, sentence);
}

/** @param {View} view @param {Selection} selection */
function panelColumns(view, selection) {
  const { answer, failure } = view;
  const [left, right] = [element("div"), element("div")];
  if (answer) {
    const flame = flameGraph(answer.folded);
    left.append(
      whyText(answer.text, isOneWait(answer, selection)),
      section("The same in a shell", whyCommand(view, selection)),
    );
    right.append(
      ...(answer.wait ? factsSection(answer.wait) : []),
      flame ? section("Flame graph", flame) : "",
      ...stackSection("Where it waited", answer.wait?.stack),
      ...stackSection("Where it was woken from", answer.wait?.wakerStack),
    );
  } else if (selection.thread) {
    const reason = failure
      ? `There is no answer: ${failure}.`
      : "This page has answers only for the leading stalls of its list. This command explains it:";
    left.append(element("p", reason), whyCommand(view, selection));
  }
  if (selection.isRange) {
    const command = commandLine(view, "threads", timeOption(view, selection));
    left.append(section("Time by state", sumsTable(view, selection), command));
  }
  return element("div.columns", left, right.textContent ? right : "");
}

/** @param {View} view */
export function fillPanel(view) {
  const { selection } = view;
  const panel = byId("detail");
  const focused = panel.contains(document.activeElement) && document.activeElement?.textContent;
  byId("hint").hidden = !!selection;
  byId("grip").hidden = panel.hidden = !selection;
  if (!selection) return panel.replaceChildren();
  panel.replaceChildren(
    element("div.heading", panelHeading(view, selection), panelButtons(view, selection)),
    panelColumns(view, selection),
  );
  panel.scrollTop = 0;
  [...panel.querySelectorAll("button")].find((made) => made.textContent === focused)?.focus();
}
