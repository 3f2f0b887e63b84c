// The pieces from which each kind of selection makes its panel.
import { button, element, keepOrder, printable, sayClock, shellWord } from "./format.js";

/** @typedef {import("./state.js").View} View */

/** The options that choose this time. @param {View} view @param {import("./explainer.js").Extent} extent */
export function timeOption({ trace }, { start, end }) {
  const exact = (/** @type {number} */ time) => sayClock(trace.origin, time, 9).replace(/000$/, "");
  return ["--time", `${exact(start)},${exact(end)}`];
}

/** @param {View} view @param {string} name @param {string[]} options */
export function commandLine({ trace: { facts } }, name, options) {
  const words = ["whywait", name, facts.path, ...facts.readOptions, ...options];
  return element("code.command", printable(words.map(shellWord).join(" ")));
}

/** @type {Record<string, string>} the tag for each of a terminal's styles */
const STYLE_TAGS = { 0: "span", 1: "b", 2: "small" };

/** A line that is too long wraps under its own words. @param {string} line */
export function terminalLine(line) {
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

/** @param {string} title @param {...(Node | string)} children */
export function section(title, ...children) {
  return element("section", element("h3", title), ...children);
}

/** @param {string} title @param {import("./explainer.js").StackFrame[]} frames */
export function stackSection(title, frames = []) {
  const lines = frames.map(({ function: name, file, line }) =>
    printable(file ? `${name}  ${file}${line ? `:${line}` : ""}` : name),
  );
  return lines.length ? [section(title, element("pre.stack", lines.join("\n")))] : [];
}

/** The title of the last tab that was chosen, which a later panel opens on if it has one such. */
let chosenTab = "";

/** Shows one part at a time, each at the panel's top and in its whole width. @param {Record<string, ?HTMLElement>} parts by title */
export function tabs(parts) {
  const made = Object.entries(parts).flatMap(([title, part]) =>
    part ? [{ title, part, tab: button(() => show((chosenTab = title)), title) }] : [],
  );
  /** @param {string} shown */
  function show(shown) {
    for (const { title, part, tab } of made) {
      part.hidden = title !== shown;
      tab.setAttribute("aria-pressed", `${!part.hidden}`);
    }
  }
  show(parts[chosenTab] ? chosenTab : made[0].title);
  const bar = made.length > 1 ? [element("nav.tabs", ...made.map(({ tab }) => tab))] : [];
  return [...bar, ...made.map(({ part }) => part)];
}
