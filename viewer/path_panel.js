// The panel of a command's critical path.
import { button, element, keepOrder } from "./format.js";
import { commandLine, section, terminalLine, timeOption } from "./sections.js";
import { selectAndShow, showAround } from "./state.js";

/**
 * @param {import("./state.js").View} view
 * @param {import("./path.js").Path} path
 * @returns {import("./panel.js").Panel}
 */
export function pathPanel(view, path) {
  const { facts } = view.trace;
  const command = commandLine(view, "path", [
    ...facts.symbolOptions,
    ...(path.family ? ["--family", `${path.family}`] : []),
    ...(facts.length < facts.traceLength ? timeOption(view, { start: 0, end: facts.length }) : []),
    ...["--limit", `${path.limit}`],
  ]);
  const buttons = [button(() => showAround(view, path), "Zoom to it")];
  if (path.steps.length) {
    const { thread, start, end } = path.steps.reduce((a, b) =>
      b.end - b.start > a.end - a.start ? b : a,
    );
    buttons.unshift(button(() => selectAndShow(view, { thread, start, end }), "Longest step"));
  }
  return {
    heading: [element("b", keepOrder(path.headline))],
    buttons,
    body: [
      element("div.why", element("pre", ...path.text.split("\n").map(terminalLine))),
      section("The same in a shell", command),
    ],
  };
}
