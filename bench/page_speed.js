// Prints, as JSON, a page's milliseconds: until it shows, for its frames at each zoom, for clicks,
// for searches and for choices of a request. Usage: page_speed.js PAGE [chromium|firefox]
import { launch, newPage, open } from "../tests/viewer/browser.js";

/**
 * Runs in the page: gives it an input, and times its handler and the frame that follows. Reading a
 * pixel and a size back makes the browser finish the drawing and the layout.
 * @param {"wheel" | "key" | "chart" | "search"} kind
 * @param {number | string} value
 * @returns {Promise<number>}
 */
async function timeInput(kind, value) {
  const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("tracks"));
  const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
  const init = {
    deltaY: Number(value),
    key: `${value}`,
    clientX: 900,
    clientY: 300,
    bubbles: true,
  };
  const start = performance.now();
  if (kind === "wheel") canvas.dispatchEvent(new WheelEvent("wheel", init));
  else if (kind === "key") canvas.dispatchEvent(new KeyboardEvent("keydown", init));
  else if (kind === "chart")
    document.getElementById("latency")?.dispatchEvent(new KeyboardEvent("keydown", init));
  else Object.assign(search, { value }).dispatchEvent(new Event("input"));
  const handled = performance.now() - start;
  await new Promise(requestAnimationFrame);
  canvas.getContext("2d")?.getImageData(0, 0, 1, 1);
  document.body.getBoundingClientRect();
  return handled + performance.now() - performance.getEntriesByName("frame")[0].startTime;
}

const browser = await launch(process.argv[3]);
const page = await newPage(browser);
await open(page, `file://${process.argv[2]}`);
const shown = await page.evaluate(() => performance.now());

// With nothing chosen, the chart has every request.
await page.evaluate(timeInput, "key", "Escape");

const STEPS = 40;
/** @type {number[][]} */
const frames = Array.from({ length: STEPS + 1 }, () => []);
for (let turn = 0, step = 0; turn < 4 * STEPS; turn++) {
  const inwards = Math.floor(turn / STEPS) % 2 === 0;
  step += inwards ? 1 : -1;
  frames[step].push(await page.evaluate(timeInput, "wheel", inwards ? -150 : 150));
}

// Enter at the keyboard's cursor does what a click does.
const clicks = [];
await page.evaluate(timeInput, "key", "ArrowDown");
await page.evaluate(timeInput, "key", "PageDown");
for (let click = 0; click < 20; click++) {
  await page.evaluate(timeInput, "key", "ArrowDown");
  clicks.push(await page.evaluate(timeInput, "key", "Enter"));
}
if (!(await page.$(".why"))) throw new Error("no click was answered");

await page.evaluate(timeInput, "key", "Escape");
const searches = [];
for (const query of ["t", "ta", "task1", "task1*7", "*3*, 1234", "task1200 (1200)", "GET", ""])
  searches.push(await page.evaluate(timeInput, "search", query));

const requests = [];
if (await page.$("#endpoints li")) {
  for (let choice = 0; choice < 20; choice++)
    requests.push(await page.evaluate(timeInput, "chart", "ArrowDown"));
  if (!(await page.$(".waterfall"))) throw new Error("no request was answered");
}
console.log(JSON.stringify({ shown, frames, clicks, searches, requests }));
await browser.close();
