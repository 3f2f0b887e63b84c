// The panel of a wait, or of a range of time.
import { sayThread } from "./data.js";
import { flameGraph } from "./flame.js";
import { button, element, keepOrder, printable, sayClock, sayDuration } from "./format.js";
import { sayStep, stepAt } from "./path.js";
import { commandLine, section, stackSection, tabs, terminalLine, timeOption } from "./sections.js";
import { currentOccurrence, select, showAround, showSpan, stepOccurrence } from "./state.js";
import { sumsSection } from "./sums.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./state.js").Selection} Selection
 * @typedef {import("./explainer.js").Answer} Answer
 */

const DEFAULT_SHORTEST = 5e6;
/** As src/report/why writes them. */
const CAUSE_MARK = "   \x1b[1;31m<- the cause";
const CODE_MARK = "\x1b[2mat ";
const ADVICE_MARK = "What usually helps";

/** The options that say what a stall is. @param {{shortest: number, everyWait: boolean}} rule */
export function stallOptions({ shortest, everyWait }) {
  return [
    ...(shortest === DEFAULT_SHORTEST ? [] : ["--min", `${shortest}ns`]),
    ...(everyWait ? ["--all"] : []),
  ];
}

/** The command that prints the answer's text. @param {View} view @param {Selection} selection */
function whyCommand(view, selection) {
  const { facts } = view.trace;
  const asked = view.answer?.asked ?? selection;
  return commandLine(view, "why", [
    ...facts.symbolOptions,
    ...["--tid", facts.tids[asked.thread], ...timeOption(view, asked)],
    ...stallOptions(facts),
  ]);
}

/** All of the command's text and in its order, so that a copy is the same. @param {string} text */
function whyText(text) {
  const paragraphs = text.trimEnd().split("\n\n");
  const made = paragraphs.map((lines) => element("pre", ...lines.split("\n").map(terminalLine)));
  return element("div.why", ...made);
}

/** The line that the text marks as the cause, the code under it, and the advice. @param {View} view @param {Answer} answer */
function causeSection({ trace }, { text, cause }) {
  const lines = text.split("\n").map((line) => line.trim());
  const at = lines.findIndex((line) => line.includes(CAUSE_MARK));
  if (at < 0) return [];
  const code = lines[at + 1]?.startsWith(CODE_MARK) ? [lines[at + 1]] : [];
  const shown = [lines[at].split(CAUSE_MARK)[0], ...code].map(terminalLine);
  const advice = lines
    .filter((line) => line.startsWith(ADVICE_MARK))
    .slice(0, 1)
    .map((line) => element("p", keepOrder(line)));
  const thread = cause.thread ? element("b", sayThread(trace, cause.thread)) : "";
  return [section("The cause", thread, element("pre", ...shown), ...advice)];
}

/** @param {NonNullable<Answer["wait"]>} wait */
function factsSection({ call, object, code, span }) {
  const facts = Object.entries({ code, call, object, marker: span }).flatMap(([key, text]) =>
    text ? [element("dt", key), element("dd", printable(text))] : [],
  );
  return facts.length ? [section("The wait", element("dl", ...facts))] : [];
}

/** @param {View} view @param {Selection} selection */
function waitButtons(view, selection) {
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
  return made;
}

/** @param {View} view @param {Selection} selection */
function waitHeading({ trace, answer }, { thread, start, end }) {
  const extent = `${sayDuration(end - start)} from ${sayClock(trace.origin, start)}`;
  const title = element("b", thread ? `${sayThread(trace, thread)}, ${extent}` : extent);
  const step = stepAt(trace, { thread, start, end });
  if (step) return [title, `: ${sayStep(step).join("; ")}`];
  if (!answer) return [title];
  const part = { whole: "", worst: "; at worst", sum: `; ${sayDuration(answer.ns)} in all` };
  return [title, `${part[answer.scope]}: ${keepOrder(answer.sentence)}`];
}

/** @param {View} view @param {Selection} selection */
function waitColumns(view, selection) {
  const { answer, failure } = view;
  const [lead, left] = [element("div.cause"), element("div")];
  if (answer) {
    lead.append(...causeSection(view, answer), ...(answer.wait ? factsSection(answer.wait) : []));
    left.append(whyText(answer.text), section("The same in a shell", whyCommand(view, selection)));
  } else if (selection.thread) {
    const reason = failure
      ? `There is no answer: ${failure}.`
      : "This page has answers only for the leading stalls of its list. This command explains it:";
    left.append(element("p", reason), whyCommand(view, selection));
  }
  if (selection.isRange) left.append(sumsSection(view, selection));
  return element("div.columns", lead.textContent ? lead : "", left);
}

/** Null if the wait has none. @param {Answer["wait"]} wait */
function stackColumns(wait) {
  const stacks = [
    ...stackSection("Where it waited", wait?.stack),
    ...stackSection("Where it was woken from", wait?.wakerStack),
  ];
  return stacks.length ? element("div.columns even", ...stacks) : null;
}

/** @param {View} view @param {Selection} selection @returns {import("./panel.js").Panel} */
export function waitPanel(view, selection) {
  return {
    heading: waitHeading(view, selection),
    buttons: waitButtons(view, selection),
    body: tabs({
      Explanation: waitColumns(view, selection),
      Stacks: stackColumns(view.answer?.wait),
      "Flame graph": view.answer && flameGraph(view.answer.folded),
    }),
  };
}
