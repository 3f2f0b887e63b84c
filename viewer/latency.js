// The chart of requests: a dot for each, by when it arrived and how long it took. It always spans
// the whole window, as the overview does, so that the tail stays in sight beside a chosen request.
import { byId, printable, sayClock, sayCount, sayDuration } from "./format.js";
import { contextOf, fitted, pixelOf } from "./palette.js";
import { findsEndpoint, nextRequest, requestSelection, slowestRequest } from "./requests.js";
import { LABEL_WIDTH, selectAndShow } from "./state.js";
import { timeWidth } from "./tracks.js";

/**
 * @typedef {import("./state.js").View} View
 * @typedef {import("./palette.js").Palette} Palette
 *
 * @typedef {object} Plot the dots, which are drawn again only when `inputs` change
 * @property {unknown[]} inputs
 * @property {HTMLCanvasElement} layer
 * @property {Int32Array} tops by pixel: the index of the longest request there, plus 1
 * @property {(time: number) => number} x
 * @property {(ns: number) => number} y on a logarithmic scale
 * @property {boolean[]} isShown by endpoint
 * @property {number} count
 * @property {number} longest
 */

const DOT = 3;
const CHART_MARGIN = 7;
/** How many pixels from a dot the pointer may be. */
const DOT_REACH = 12;
/** @type {?Plot} */
let lastPlot = null;
/** The index of the request under the pointer, or -1. */
let hoveredRequest = -1;

/** The selected endpoint, or else those that the search finds, or else all. @param {View} view */
function shownEndpoints({ trace: { facts }, selection, search }) {
  const found = facts.endpoints.map((endpoint, i) =>
    selection?.endpoint ? i + 1 === selection.endpoint : search && findsEndpoint(search, endpoint),
  );
  const showsAll = !found.includes(true);
  return [false, ...found.map((isFound) => showsAll || !!isFound)];
}

/** @type {(view: View, width: number, height: number) => Omit<Plot, "inputs" | "layer">} */
function placeDots(view, width, height) {
  const { starts, lengths, endpoints } = view.trace.requests;
  const isShown = shownEndpoints(view);
  let [count, shortest, longest] = [0, Infinity, 1];
  for (let i = 0; i < lengths.length; i++) {
    if (!isShown[endpoints[i]]) continue;
    count++;
    shortest = Math.min(shortest, lengths[i]);
    longest = Math.max(longest, lengths[i]);
  }
  // Less than a factor of ten would make a tail of noise, and more than 100,000 would flatten one.
  const floor = Math.max(Math.min(shortest, longest / 10), longest / 1e5);
  const perLog = (height - 2 * CHART_MARGIN) / Math.log(longest / floor);
  const perNs = width / Math.max(view.trace.facts.length, 1);
  const x = (/** @type {number} */ time) =>
    Math.min(Math.max(Math.round(time * perNs), 1), width - DOT);
  const y = (/** @type {number} */ ns) =>
    CHART_MARGIN + Math.round(Math.log(longest / Math.max(ns, floor)) * perLog);
  const tops = new Int32Array(width * height);
  for (let i = 0; i < lengths.length; i++) {
    if (!isShown[endpoints[i]]) continue;
    const at = y(lengths[i]) * width + x(starts[i]);
    if (!tops[at] || lengths[i] > lengths[tops[at] - 1]) tops[at] = i + 1;
  }
  return { tops, x, y, isShown, count, longest };
}

/** @param {View} view @param {Palette} palette @param {number} height @returns {Plot} */
function plotOf(view, palette, height) {
  const { facts, requests } = view.trace;
  const width = timeWidth(view);
  const inputs = [view.selection?.endpoint || view.query, palette, width, height];
  if (lastPlot?.inputs.every((input, i) => input === inputs[i])) return lastPlot;
  const dots = placeDots(view, width, height);
  const image = new ImageData(width, height);
  const pixels = new Int32Array(image.data.buffer);
  const [usualPixel, slowPixel] = ["faint", "accent"].map((name) => pixelOf(palette.css(name)));
  for (let at = 0; at < dots.tops.length; at++) {
    const index = dots.tops[at] - 1;
    if (index < 0) continue;
    const { slowCount } = facts.endpoints[requests.endpoints[index] - 1];
    const pixel =
      slowCount && requests.lengths[index] >= facts.slowRequest ? slowPixel : usualPixel;
    for (let row = at - width; row <= at + width; row += width)
      pixels[row - 1] = pixels[row] = pixels[row + 1] = pixel;
    if (requests.areOpen[index]) pixels[at] = pixels[at - width] = palette.pagePixel;
  }
  const layer = Object.assign(document.createElement("canvas"), { width, height });
  layer.getContext("2d")?.putImageData(image, 0, 0);
  return (lastPlot = { ...dots, inputs, layer });
}

/** The index of the selected request, or -1. @param {View} view */
function selectedRequest({ trace, selection }) {
  return selection?.request ? trace.requests.numbers.indexOf(selection.request) : -1;
}

/** @param {View} view @param {number} index */
function sayDot({ trace: { facts, requests, origin } }, index) {
  const { start, end, endpoint, request } = requestSelection(requests, index);
  const length = `${requests.areOpen[index] ? "still open after " : ""}${sayDuration(end - start)}`;
  const name = printable(facts.endpoints[endpoint - 1].name);
  return `${name}, request ${request}: ${length} from ${sayClock(origin, start)}`;
}

/** @param {View} view @param {Palette} palette */
export function drawLatency(view, palette) {
  const { facts, requests } = view.trace;
  const canvas = byId("latency");
  const height = canvas.clientHeight;
  if (!height) return;
  const context = contextOf(canvas);
  const { layer, x, y, isShown, count, longest } = plotOf(view, palette, height);
  context.fillStyle = palette.css("page");
  context.fillRect(0, 0, canvas.clientWidth, height);
  if (view.end - view.start < facts.length) {
    context.fillStyle = palette.css("rest");
    context.fillRect(LABEL_WIDTH + x(view.start), 0, x(view.end) - x(view.start) + 1, height);
  }
  context.textAlign = "right";
  for (let ns = 10 ** Math.floor(Math.log10(longest)); y(ns) < y(ns * 0.9); ns /= 10) {
    context.fillStyle = palette.css("line");
    context.fillRect(LABEL_WIDTH, y(ns), layer.width, 1);
    context.fillStyle = palette.css("faint");
    context.fillText(sayDuration(ns, 0), LABEL_WIDTH - 4, y(ns));
  }
  context.textAlign = "left";
  context.imageSmoothingEnabled = false;
  context.drawImage(layer, LABEL_WIDTH, 0);
  const shown = facts.endpoints.filter((_, i) => isShown[i + 1]);
  const all = shown.length < facts.endpoints.length ? "Found services" : "All services";
  const names = shown.length > 1 ? [all] : printable(shown[0].name).split(/(?<=:\d+) (.*)/, 2);
  const lines = [...names, sayCount(count, "request"), `at most ${sayDuration(longest)}`];
  lines.forEach((line, i) => {
    context.fillStyle = palette.css(i < names.length ? "ink" : "faint");
    context.fillText(fitted(context, line, LABEL_WIDTH - 56), 10, 14 + 16 * i);
  });
  const selected = selectedRequest(view);
  for (const index of [hoveredRequest, selected]) {
    if (!isShown[requests.endpoints[index]]) continue;
    const [left, top] = [LABEL_WIDTH + x(requests.starts[index]), y(requests.lengths[index])];
    context.strokeStyle = palette.css(index === selected ? "focus" : "ink");
    context.lineWidth = 2;
    context.beginPath();
    context.arc(left + 0.5, top + 0.5, 5, 0, 2 * Math.PI);
    context.stroke();
  }
  // For a screen reader.
  canvas.textContent = lines.join("\n");
}

/** The index of the request whose dot is nearest to the pointer, or -1. @param {MouseEvent} event */
function dotAt({ offsetX, offsetY }) {
  if (!lastPlot) return -1;
  const { tops, layer } = lastPlot;
  const [x, y] = [offsetX - LABEL_WIDTH, offsetY].map(Math.floor);
  let [nearest, least] = [-1, Infinity];
  for (let row = y - DOT_REACH; row <= y + DOT_REACH; row++)
    for (let at = Math.max(x - DOT_REACH, 0); at <= x + DOT_REACH && at < layer.width; at++) {
      const distance = Math.hypot(at - x, row - y);
      if (tops[row * layer.width + at] && distance < least)
        [nearest, least] = [tops[row * layer.width + at] - 1, distance];
    }
  return nearest;
}

/** @param {View} view @param {number} index of a request; -1 changes nothing */
export function chooseRequest(view, index) {
  if (index >= 0) selectAndShow(view, requestSelection(view.trace.requests, index));
}

/** @param {View} view @param {"starts" | "lengths"} column @param {number} way as for nextRequest */
export function stepRequest(view, column, way) {
  const { trace, selection } = view;
  const from = selectedRequest(view);
  const isShown = shownEndpoints(view);
  if (from >= 0)
    chooseRequest(
      view,
      nextRequest(trace.requests, column, way, from, (one) => isShown[one]),
    );
  else chooseRequest(view, slowestRequest(trace, selection?.endpoint || isShown.indexOf(true)));
}

/** Of the waterfall; or the panel, if that has none. */
function firstStep() {
  const step = /** @type {?HTMLElement} */ (document.querySelector("[data-step]:enabled"));
  return step ?? byId("detail");
}

/** @param {View} view */
export function listenToLatency(view) {
  const canvas = byId("latency");
  canvas.hidden = !view.trace.facts.endpoints.length;
  /** @type {Record<string, () => void>} with no request selected, each takes the slowest */
  const actions = {
    ArrowUp: () => stepRequest(view, "lengths", 1),
    ArrowDown: () => stepRequest(view, "lengths", -1),
    ArrowLeft: () => stepRequest(view, "starts", -1),
    ArrowRight: () => stepRequest(view, "starts", 1),
    Enter() {
      if (!view.selection?.request) stepRequest(view, "lengths", -1);
      else firstStep().focus();
    },
  };
  canvas.onkeydown = (event) => {
    if (event.altKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  };
  const hover = (/** @type {number} */ index) => {
    if (index === hoveredRequest) return;
    hoveredRequest = index;
    canvas.title = index < 0 ? "" : sayDot(view, index);
    canvas.style.cursor = index < 0 ? "" : "pointer";
    view.redraw();
  };
  canvas.onpointermove = (event) => hover(dotAt(event));
  canvas.onpointerleave = () => hover(-1);
  canvas.onclick = (event) => chooseRequest(view, dotAt(event));
}
