// Colours. Those of the states are Okabe and Ito's, which stay apart in each kind of colour blindness.

/**
 * @typedef {object} Palette
 * @property {(name: string) => string} css a colour of style.css
 * @property {string[]} states by state
 * @property {number[]} statePixels
 * @property {number[]} cpuPixels by state of a CPU
 * @property {number[]} threadPixels
 * @property {number[]} boxPixels for markers; the first also for frames that are not late
 * @property {number} restPixel for sleeping and idle
 * @property {number} pagePixel
 * @property {number} hatchPixel
 * @property {number} latePixel
 */

export const THREAD_COLORS = [
  "#77aadd",
  "#ee8866",
  "#eedd88",
  "#ffaabb",
  "#99ddff",
  "#44bb99",
  "#bbcc33",
  "#c3a6e8",
  "#d9b382",
  "#8fd3c7",
  "#aab4f0",
];

/** Among markers and frames, red means late and nothing else. */
export const LATE_COLOR = "#d0201a";
const BOX_COLORS = THREAD_COLORS.filter((color) => !["#ee8866", "#ffaabb"].includes(color));

/** A colour such as "#0072b2", as ImageData holds it. @param {string} color */
export function pixelOf(color) {
  const bytes = [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
  return new Int32Array(Uint8Array.of(...bytes, 255).buffer)[0];
}

/** @returns {Palette} */
export function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const colors = new Map(
    ["page", "panel", "line", "ink", "faint", "accent", "rest", "hatch", "focus"].map((name) => [
      name,
      style.getPropertyValue(`--${name}`).trim(),
    ]),
  );
  const css = (/** @type {string} */ name) => colors.get(name) ?? "";
  const states = [
    "#009e73",
    css("ink"),
    "#56b4e9",
    "#0072b2",
    css("rest"),
    "#e69f00",
    "#cc79a7",
    css("hatch"),
  ];
  return {
    css,
    states,
    statePixels: states.map(pixelOf),
    threadPixels: THREAD_COLORS.map(pixelOf),
    boxPixels: BOX_COLORS.map(pixelOf),
    restPixel: pixelOf(css("rest")),
    pagePixel: pixelOf(css("page")),
    cpuPixels: ["hatch", "ink", "rest", "ink"].map((name) => pixelOf(css(name))),
    hatchPixel: pixelOf(css("hatch")),
    latePixel: pixelOf(LATE_COLOR),
  };
}

/** Gives the canvas the screen's pixels, and returns a context that counts CSS pixels.
 * @param {HTMLElement} element */
export function contextOf(element) {
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) =>
    Math.round(size * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (
    canvas.getContext("2d", { alpha: false })
  );
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.textBaseline = "middle";
  context.font = "11px system-ui, sans-serif";
  return context;
}

/** Cuts the text to fit. @param {CanvasRenderingContext2D} context @param {string} text @param {number} room */
export function fitted(context, text, room) {
  const width = text.length * 11 < room ? 0 : context.measureText(text).width;
  return width <= room
    ? text
    : `${text.slice(0, Math.max(Math.floor((text.length * room) / width) - 2, 1))}…`;
}
