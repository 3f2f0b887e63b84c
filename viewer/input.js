// The wheel, the keys and the pointer.
import { byId } from "./format.js";
import { describe } from "./panels.js";
import { LABEL_WIDTH, ROW_HEIGHT, RULER_HEIGHT, showSpan } from "./state.js";

/**
 * @param {import("./state.js").View} view
 * @param {() => void} redraw
 * @param {() => void} rearrange for a change that affects the rows or the details too
 */
export function listen(view, redraw, rearrange) {
  const [canvas, scroller, overview, tip] = ["tracks", "scroller", "overview", "tip"].map(byId);
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const fractionAt = (/** @type {MouseEvent} */ event) =>
    (event.offsetX - LABEL_WIDTH) / (canvas.clientWidth - LABEL_WIDTH);
  const timeAt = (/** @type {number} */ fraction) =>
    view.start + Math.min(Math.max(fraction, 0), 1) * (view.end - view.start);
  let focus = 0.5; // where the pointer is, across the tracks
  /** @type {?{time: number, x: number}} */
  let grip = null;

  /** @param {number} factor @param {number} shift in widths of the view */
  function move(factor, shift) {
    const [pivot, length] = [timeAt(focus), view.end - view.start];
    const start = pivot - (pivot - view.start) * factor + shift * length;
    if (factor >= 1 || length > 100) showSpan(view, start, start + length * factor);
    tip.hidden = true;
    redraw();
  }

  /** @param {PointerEvent} event */
  function showTip(event) {
    const track =
      view.rows[Math.floor((event.offsetY - RULER_HEIGHT + view.scroll) / ROW_HEIGHT)]?.track;
    const lines =
      track && focus >= 0 && event.offsetY > RULER_HEIGHT
        ? describe(view.trace, track, timeAt(focus))
        : [];
    tip.textContent = lines.join("\n");
    tip.hidden = !lines.length;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
  }

  canvas.addEventListener(
    "wheel",
    (event) => {
      if (event.offsetX < LABEL_WIDTH) return;
      const scale = event.deltaMode ? 30 : 1;
      event.preventDefault();
      focus = fractionAt(event);
      if (event.shiftKey) scroller.scrollTop += (event.deltaY || event.deltaX) * scale;
      else move(1.003 ** (event.deltaY * scale), (event.deltaX * scale) / canvas.clientWidth);
    },
    { passive: false },
  );
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    grip = { time: timeAt(fractionAt(event)), x: event.offsetX };
    view.range = null;
    redraw();
  };
  canvas.onpointermove = (event) => {
    focus = fractionAt(event);
    if (!grip) return showTip(event);
    const ends = [grip.time, timeAt(focus)];
    view.range =
      Math.abs(event.offsetX - grip.x) > 3 ? [Math.min(...ends), Math.max(...ends)] : null;
    tip.hidden = true;
    redraw();
  };
  canvas.onpointerup = canvas.onpointercancel = () => {
    grip = null;
    rearrange();
  };
  canvas.onpointerleave = () => {
    tip.hidden = true;
    focus = 0.5;
  };
  overview.onpointerdown = overview.onpointermove = (event) => {
    const [middle, half] = [
      fractionAt(event) * view.trace.facts.length,
      (view.end - view.start) / 2,
    ];
    if (!event.buttons) return;
    showSpan(view, middle - half, middle + half);
    redraw();
  };
  scroller.onscroll = () => {
    view.scroll = scroller.scrollTop;
    redraw();
  };
  search.value = view.search;
  search.oninput = () => {
    view.search = search.value.trim();
    view.scroll = 0;
    rearrange();
  };
  /** @type {Record<string, () => void>} */
  const keys = {
    KeyW: () => move(0.8, 0),
    KeyS: () => move(1.25, 0),
    KeyA: () => move(1, -0.1),
    KeyD: () => move(1, 0.1),
    ArrowUp: () => scroller.scrollBy(0, -3 * ROW_HEIGHT),
    ArrowDown: () => scroller.scrollBy(0, 3 * ROW_HEIGHT),
    Slash: () => search.focus(),
    Escape: () => {
      Object.assign(view, { range: null, stall: -1 });
      rearrange();
    },
  };
  onkeydown = (event) => {
    if (event.target === search && event.key === "Enter") search.blur();
    if (
      event.target === search ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      !keys[event.code]
    )
      return;
    event.preventDefault();
    keys[event.code]();
  };
}
