// Draws the load over the whole window, with its stalls and kills, and where the view lies in it.
import { byId } from "./format.js";
import { RUNNABLE, RUNNING } from "./intervals.js";
import { contextOf } from "./palette.js";
import { LABEL_WIDTH } from "./state.js";
import { timeWidth } from "./tracks.js";

/** The load's outlines, which change only with the canvas's size. */
let drawnLoad = { size: "", peak: 0, bars: /** @type {Path2D[]} */ ([]) };

/** @param {import("./data.js").Facts} facts @param {number} width @param {number} height */
function loadBars({ running, queued }, width, height) {
  const loads = running.map((part, i) => part + queued[i]);
  const peak = Math.max(...loads);
  const bars = [loads, running].map((series) => {
    const path = new Path2D();
    for (let column = 0; column < width; column++) {
      // The highest of the column's steps, so that no spike is lost in a narrow window.
      const [from, to] = [column, column + 1].map((edge) => (edge * series.length) / width);
      const highest = Math.max(...series.slice(Math.floor(from), Math.ceil(to)));
      const bar = Math.ceil((highest / Math.max(peak, 100)) * (height - 8));
      path.rect(LABEL_WIDTH + column, height - bar, 1, bar);
    }
    return path;
  });
  return { peak, bars };
}

/**
 * @param {import("./state.js").View} view
 * @param {import("./palette.js").Palette} palette
 */
export function drawOverview(view, palette) {
  const { length, incidents, kills } = view.trace.facts;
  const canvas = byId("overview");
  const context = contextOf(canvas);
  const [width, height] = [timeWidth(view), canvas.clientHeight];
  const size = `${width} ${height}`;
  if (drawnLoad.size !== size) drawnLoad = { size, ...loadBars(view.trace.facts, width, height) };
  const x = (/** @type {number} */ time) =>
    LABEL_WIDTH + (Math.max(time, 0) / Math.max(length, 1)) * width;
  context.fillStyle = palette.css("page");
  context.fillRect(0, 0, canvas.clientWidth, height);
  [RUNNABLE, RUNNING].forEach((state, i) => {
    context.fillStyle = palette.states[state];
    context.fill(drawnLoad.bars[i]);
  });
  context.fillStyle = palette.css("accent");
  for (const { start, end, addsUp } of incidents.map(({ stalls }) => stalls[0]))
    if (!addsUp) context.fillRect(x(start), 2, Math.max(x(end) - x(start), 2), 2);
  for (const { time } of kills) context.fillText("✕", x(time) - 4, 10);
  context.fillStyle = `${palette.css("page")}a8`;
  context.fillRect(LABEL_WIDTH, 0, x(view.start) - LABEL_WIDTH, height);
  context.fillRect(x(view.end), 0, width, height);
  context.strokeStyle = palette.css("faint");
  if (view.end - view.start < length)
    context.strokeRect(x(view.start), 0.5, x(view.end) - x(view.start), height - 1);
  context.fillStyle = palette.css("ink");
  context.fillText("Running and queued", 10, height / 2 - 8);
  context.fillStyle = palette.css("faint");
  context.fillText(`at most ${(drawnLoad.peak / 100).toFixed(1)} threads`, 10, height / 2 + 8);
}
