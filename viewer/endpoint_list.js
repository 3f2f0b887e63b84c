// The top of the list: services and labels, worst first. A search that finds some shows only those.
import { appendSome, button, byId, element, keepOrder, printable, sayDuration } from "./format.js";
import { sayEndpointFigures } from "./request_panel.js";
import { endpointSelection, findsEndpoint } from "./requests.js";
import { selectAndShow } from "./state.js";

/** @typedef {import("./state.js").View} View */

/** So that the stalls below them stay near. */
const FIRST_ENDPOINTS = 5;
/** @type {?string} the search for which the entries were made */
let listedQuery = null;

/** The chart takes the keys, since a request is chosen next. @param {View} view @param {number} number */
export function chooseEndpoint(view, number) {
  selectAndShow(view, endpointSelection(view.trace, number));
  byId("latency").focus({ preventScroll: true });
}

/** Chooses the worst whose label the search finds. Returns whether there is one. @param {View} view */
export function chooseFoundLabel(view) {
  const index = view.trace.facts.endpoints.findIndex(({ label }) =>
    view.search?.matchesText(label),
  );
  if (index >= 0) chooseEndpoint(view, index + 1);
  return index >= 0;
}

/** The numbers of those that the search finds. @param {View} view */
function foundEndpoints({ trace, search }) {
  if (!search) return [];
  return trace.facts.endpoints.flatMap((one, i) => (findsEndpoint(search, one) ? i + 1 : []));
}

/** @param {View} view @param {number} number */
function endpointItem(view, number) {
  const endpoint = view.trace.facts.endpoints[number - 1];
  const { name, sentence, count, p99 } = endpoint;
  const entry = button(() => chooseEndpoint(view, number));
  const title = element("b", printable(name));
  if (sentence)
    entry.append(
      title,
      element("small", sayEndpointFigures(endpoint)),
      element("span", keepOrder(sentence)),
    );
  else {
    const figures = `${count.toLocaleString("en")}×, p99 ${p99 === undefined ? "–" : sayDuration(p99)}`;
    entry.append(title, element("time", figures));
    entry.title = `${printable(name)}: ${sayEndpointFigures(endpoint)}`;
  }
  entry.className = sentence ? "entry" : "entry healthy";
  entry.dataset.endpoint = `${number}`;
  entry.setAttribute("aria-current", `${number === view.selection?.endpoint}`);
  return element("li", entry);
}

/** Follows the search and the selection. @param {View} view */
export function showEndpoints(view) {
  const { endpoints } = view.trace.facts;
  const list = byId("endpoints");
  byId("services").hidden = !endpoints.length;
  if (listedQuery !== view.query) {
    listedQuery = view.query;
    const found = foundEndpoints(view);
    const numbers = found.length ? found : endpoints.map((_, i) => i + 1);
    const show = (/** @type {number} */ number) => endpointItem(view, number);
    list.replaceChildren();
    appendSome(list, numbers, show, FIRST_ENDPOINTS, (more) => element("li", more));
  }
  const chosen = view.selection?.endpoint ?? 0;
  while (!view.search && chosen > list.querySelectorAll(".entry").length)
    /** @type {HTMLElement} */ (list.querySelector(".more button")).click();
  const entry = list.querySelector(`[data-endpoint="${chosen}"]`);
  const current = list.querySelector('[aria-current="true"]');
  if (entry === current) return;
  current?.setAttribute("aria-current", "false");
  entry?.setAttribute("aria-current", "true");
}
