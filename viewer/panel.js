// The panel under the tracks. Each kind of selection gives its contents, from a file of its own.
import { byId, element } from "./format.js";
import { pathPanel } from "./path_panel.js";
import { endpointPanel, requestPanel } from "./request_panel.js";
import { killPanel } from "./kill.js";
import { waitPanel } from "./wait_panel.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {Record<"heading" | "buttons" | "body", (Node | string)[]>} Panel
 */

/** @param {View} view @param {import("./state.js").Selection} selection @returns {Panel} */
function panelOf(view, selection) {
  if (selection.request) return requestPanel(view, selection);
  if (selection.endpoint && !selection.thread) return endpointPanel(view, selection);
  if (selection.kill) return killPanel(view, selection, view.trace.facts.kills[selection.kill - 1]);
  if (selection.path && view.trace.path) return pathPanel(view, view.trace.path);
  return waitPanel(view, selection);
}

/** @param {View} view */
export function fillPanel(view) {
  const { selection } = view;
  const panel = byId("detail");
  const focused = panel.contains(document.activeElement) && document.activeElement?.textContent;
  byId("hint").hidden = !!selection;
  byId("grip").hidden = panel.hidden = !selection;
  if (!selection) return panel.replaceChildren();
  const { heading, buttons, body } = panelOf(view, selection);
  panel.replaceChildren(
    element("div.heading", element("nav", ...buttons), element("h2", ...heading)),
    ...body,
  );
  panel.scrollTop = 0;
  [...panel.querySelectorAll("button")].find((made) => made.textContent === focused)?.focus();
}
