// Loads the trace and keeps the page in step with the view.
import { loadTrace } from "./data.js";
import { byId } from "./format.js";
import { listen } from "./input.js";
import { drawOverview } from "./overview.js";
import { readPalette } from "./palette.js";
import { fillDetail, fillLegend, fillPanels } from "./panels.js";
import {
  arrangeRows,
  readAddress,
  ROW_HEIGHT,
  RULER_HEIGHT,
  showSpan,
  writeAddress,
} from "./state.js";
import { drawTracks } from "./tracks.js";

const shown = readAddress(await loadTrace());
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
let colors = readPalette();
let frameRequest = 0;
let addressTimer = 0;

function draw() {
  const start = performance.now();
  frameRequest = 0;
  byId("spacer").style.height =
    `${Math.max(shown.rows.length * ROW_HEIGHT + RULER_HEIGHT - byId("tracks").clientHeight, 0)}px`;
  byId("scroller").scrollTop = shown.scroll;
  shown.scroll = byId("scroller").scrollTop;
  drawTracks(shown, colors);
  drawOverview(shown, colors);
  performance.clearMeasures("frame");
  performance.measure("frame", { start });
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => writeAddress(shown), 100);
}

function requestDraw() {
  frameRequest ||= requestAnimationFrame(draw);
}

function refresh() {
  document.documentElement.classList.toggle(
    "dark",
    shown.theme ? shown.theme === "dark" : systemIsDark.matches,
  );
  colors = readPalette();
  fillLegend(colors);
  arrangeRows(shown);
  fillDetail(shown);
  requestDraw();
}

fillPanels(shown.trace, (place) => {
  const { start, end } = shown.trace.facts.stalls[place];
  Object.assign(shown, { stall: place, range: null, scroll: 0 });
  showSpan(shown, start - (end - start) / 4, end + (end - start) / 4);
  refresh();
});
listen(shown, requestDraw, refresh);
byId("reset").onclick = () => {
  Object.assign(shown, { stall: -1, range: null });
  showSpan(shown, 0, shown.trace.facts.length);
  refresh();
};
byId("theme").onclick = () => {
  shown.theme = document.documentElement.classList.contains("dark") ? "light" : "dark";
  refresh();
};
onhashchange = () => {
  Object.assign(shown, readAddress(shown.trace));
  /** @type {HTMLInputElement} */ (byId("search")).value = shown.search;
  refresh();
};
systemIsDark.onchange = refresh;
new ResizeObserver(requestDraw).observe(byId("tracks"));
refresh();
