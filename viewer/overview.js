// Draws the load over the whole trace, and where the view lies in it.
import { byId } from "./format.js";
import { contextOf } from "./palette.js";
import { LABEL_WIDTH } from "./state.js";

/**
 * @param {import("./state.js").View} view
 * @param {import("./palette.js").Palette} palette
 */
export function drawOverview(view, palette) {
  const { running, queued, length, stalls } = view.trace.facts;
  const canvas = byId("overview");
  const context = contextOf(canvas);
  const [width, height] = [byId("tracks").clientWidth - LABEL_WIDTH, canvas.clientHeight];
  const loads = running.map((load, i) => load + queued[i]);
  const peak = Math.max(100, ...loads);
  const x = (/** @type {number} */ time) => LABEL_WIDTH + (time / Math.max(length, 1)) * width;
  context.fillStyle = palette.css("page");
  context.fillRect(0, 0, canvas.clientWidth, height);
  [loads, running].forEach((series, isRunning) => {
    context.fillStyle = palette.states[isRunning ? 0 : 2];
    for (let column = 0; column < width; column++) {
      const bar = Math.ceil(
        (series[Math.floor((column * series.length) / width)] / peak) * (height - 10),
      );
      context.fillRect(LABEL_WIDTH + column, height - bar, 1, bar);
    }
  });
  context.fillStyle = palette.css("accent");
  for (const stall of stalls)
    context.fillRect(x(stall.start), 2, Math.max(x(stall.end) - x(stall.start), 2), 2);
  context.fillStyle = `${palette.css("page")}a8`;
  context.fillRect(LABEL_WIDTH, 0, x(view.start) - LABEL_WIDTH, height);
  context.fillRect(x(view.end), 0, width, height);
  context.strokeStyle = palette.css("faint");
  if (view.end - view.start < length)
    context.strokeRect(x(view.start), 0.5, x(view.end) - x(view.start), height - 1);
  context.fillStyle = palette.css("ink");
  context.fillText("Threads running and queued", 10, height / 2 - 8);
  context.fillStyle = palette.css("faint");
  context.fillText(`peak ${(Math.max(...loads) / 100).toFixed(1)}`, 10, height / 2 + 8);
}
