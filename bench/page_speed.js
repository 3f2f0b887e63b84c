// Prints, as JSON, the milliseconds until a page shows and those of its frames at each zoom.
import { launch, open } from "../tests/viewer/browser.js";

/**
 * Runs in the page. Reading a pixel back makes the browser finish the drawing.
 * @param {number} deltaY
 * @returns {Promise<number>}
 */
async function zoomAndTime(deltaY) {
  const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("tracks"));
  const turn = { deltaY, clientX: 900, clientY: 300, bubbles: true, cancelable: true };
  canvas.dispatchEvent(new WheelEvent("wheel", turn));
  await new Promise(requestAnimationFrame);
  canvas.getContext("2d")?.getImageData(0, 0, 1, 1);
  return performance.now() - performance.getEntriesByName("frame")[0].startTime;
}

const browser = await launch();
const page = await open(browser, `file://${process.argv[2]}`);
const shown = await page.evaluate(() => performance.now());
const STEPS = 40;
/** @type {number[][]} */
const frames = Array.from({ length: STEPS + 1 }, () => []);
for (let turn = 0, step = 0; turn < 6 * STEPS; turn++) {
  const inwards = Math.floor(turn / STEPS) % 2 === 0;
  step += inwards ? 1 : -1;
  frames[step].push(await page.evaluate(zoomAndTime, inwards ? -150 : 150));
}
console.log(JSON.stringify({ shown, frames }));
await browser.close();
