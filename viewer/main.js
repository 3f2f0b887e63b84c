// Loads the trace and keeps the page in step with the view.
import { readAddress, writeAddress } from "./address.js";
import { loadTrace } from "./data.js";
import { chooseEndpoint, showEndpoints } from "./endpoint_list.js";
import { byId } from "./format.js";
import { fillHeader, fillLegend } from "./header.js";
import { listenToKeys } from "./keyboard.js";
import { drawLatency, listenToLatency } from "./latency.js";
import { fillList, markEntry } from "./list.js";
import { drawOverview } from "./overview.js";
import { readPalette } from "./palette.js";
import { fillPanel } from "./panel.js";
import { listenToPointer } from "./pointer.js";
import { listenToGrips } from "./resize.js";
import { makeView, relist, showSpan } from "./state.js";
import { showTip } from "./tip.js";
import { drawTracks } from "./tracks.js";

/** @param {import("./data.js").Trace} trace */
function showPage(trace) {
  const view = makeView(trace, { redraw, drawNow, showSelection });
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  let palette = readPalette();
  let frameRequest = 0;

  function drawNow() {
    const start = performance.now();
    drawTracks(view, palette);
    drawOverview(view, palette);
    drawLatency(view, palette);
    showEndpoints(view);
    showTip(view);
    byId("fold").textContent = view.foldsAll ? "Unfold all" : "Fold all";
    performance.clearMeasures("frame");
    performance.measure("frame", { start });
  }

  function redraw() {
    frameRequest ||= requestAnimationFrame(() => {
      frameRequest = 0;
      drawNow();
      writeAddress(view);
    });
  }

  function showSelection() {
    fillPanel(view);
    markEntry(view);
  }

  function applyTheme() {
    const isDark = view.theme ? view.theme === "dark" : systemIsDark.matches;
    document.documentElement.classList.toggle("dark", isDark);
    palette = readPalette();
    fillLegend(palette);
    redraw();
  }

  /** @param {PopStateEvent} [move] */
  function followAddress(move) {
    readAddress(view, move);
    applyTheme();
  }

  fillHeader(trace);
  fillList(view);
  listenToKeys(view);
  listenToPointer(view);
  listenToGrips(view);
  listenToLatency(view);
  byId("reset").onclick = () => showSpan(view, 0, trace.facts.length);
  byId("fold").onclick = () => {
    view.foldsAll = !view.foldsAll;
    view.toggledGroups.clear();
    relist(view);
  };
  byId("theme").onclick = () => {
    view.theme = document.documentElement.classList.contains("dark") ? "light" : "dark";
    applyTheme();
  };
  onpopstate = followAddress;
  systemIsDark.onchange = applyTheme;
  for (const { canvas } of [view.listed, view.pinned]) new ResizeObserver(redraw).observe(canvas);
  if (!location.hash && trace.path?.leads)
    history.replaceState(null, "", `#path=1&why=${trace.path.start}_${trace.path.end}`);
  const opensOnService = !location.hash && trace.facts.endpoints[0]?.slowCount;
  followAddress();
  if (opensOnService) chooseEndpoint(view, 1);
}

loadTrace().then(showPage, (error) => {
  byId("title").textContent = `This page cannot be shown: ${error.message}`;
});
