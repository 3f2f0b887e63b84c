// The pointer and the wheel.
import { byId } from "./format.js";
import {
  centerOn,
  itemAt,
  LABEL_WIDTH,
  pan,
  ROW_HEIGHT,
  select,
  selectAt,
  toggleRow,
  zoom,
} from "./state.js";
import { spotAt } from "./tip.js";
import { readScrollBar, timeAtX, timeWidth } from "./tracks.js";

/** @typedef {import("./state.js").View} View */

const LEAST_DRAG = 4; // pixels

/**
 * A click whose row could not stay under the pointer. Until the pointer moves, a further click
 * means that row, and not what took its place.
 * @type {?{x: number, y: number, repeat: () => void}}
 */
let displacedClick = null;

/**
 * Makes a change, and scrolls so that the spot's row stays where it was. Returns whether it does.
 * @param {View} view
 * @param {import("./state.js").Spot} spot
 * @param {() => void} change
 */
function keepRowStill(view, { pane, index }, change) {
  const row = pane.rows[index];
  const rowTop = pane.canvas.getBoundingClientRect().top + index * ROW_HEIGHT - pane.scroll;
  change();
  view.drawNow();
  const { top, bottom } = pane.canvas.getBoundingClientRect();
  // The rows above a listed one do not change with a click on it.
  const newIndex = pane === view.listed ? index : pane.rows.indexOf(row);
  const scroll = top + newIndex * ROW_HEIGHT - rowTop;
  const y = view.pointer?.y ?? NaN;
  if (newIndex < 0 || scroll < 0 || !(y >= top && y < bottom)) return false;
  if (pane === view.pinned) return Math.abs(scroll - pane.scroll) < 1;
  pane.scroll = pane.heldScroll = scroll;
  return true;
}

/** @param {View} view @param {NonNullable<ReturnType<typeof spotAt>>} spot */
function clickSpot(view, spot) {
  const row = spot.pane.rows[spot.index];
  const toggles = spot.isOnTitle || row.kind === "group";
  const toggle = () => toggles && toggleRow(view, row);
  if (!keepRowStill(view, spot, toggles ? toggle : () => selectAt(view, spot)) && view.pointer)
    displacedClick = { ...view.pointer, repeat: toggle };
}

/** @param {View} view */
function listenForMovingOn(view) {
  const forget = () => (displacedClick = null);
  for (const type of ["keydown", "wheel", "popstate"]) addEventListener(type, forget, true);
  const forgetIfMoved = (/** @type {PointerEvent} */ { clientX, clientY }) => {
    const { x, y } = displacedClick ?? { x: 0, y: 0 };
    if (Math.hypot(clientX - x, clientY - y) >= LEAST_DRAG) forget();
  };
  addEventListener("pointermove", forgetIfMoved, true);
  addEventListener("pointerdown", forgetIfMoved, true);
  // The panel may have opened under the pointer.
  for (const type of ["mousedown", "click"])
    byId("detail").addEventListener(
      type,
      (event) => {
        if (!displacedClick) return;
        event.preventDefault();
        event.stopPropagation();
      },
      true,
    );
  byId("timeline").onpointerleave = () => {
    view.listed.heldScroll = 0;
    view.redraw();
  };
}

/** The thread whose time a drag from there asks about, or 0. @param {View} view @param {import("./state.js").Spot} spot */
function threadOfSpot(view, { pane, index, time }) {
  const row = pane.rows[index];
  if (row.kind === "thread") return row.index;
  return row.kind === "lane" ? (itemAt(view, row, time)?.thread ?? 0) : 0;
}

/** @param {View} view @param {HTMLElement} canvas a pane's, or the ruler */
function listenToCanvas(view, canvas) {
  /** @type {?{x: number, time: number, spot: ReturnType<typeof spotAt>}} */
  let grip = null;
  const follow = (/** @type {MouseEvent} */ { clientX: x, clientY: y }) => {
    view.redraw();
    view.pointer = displacedClick ? null : { x, y };
    return { x, y };
  };
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    const point = follow(event);
    canvas.setPointerCapture(event.pointerId);
    grip = { x: point.x, time: timeAtX(view, point.x), spot: spotAt(view, point) };
    view.cursor = null;
  };
  canvas.onpointermove = (event) => {
    const { x } = follow(event);
    if (!grip || grip.spot?.isOnTitle || (!view.drag && Math.abs(x - grip.x) < LEAST_DRAG)) return;
    const [start, end] = [grip.time, timeAtX(view, x)].sort((a, b) => a - b);
    view.drag = {
      thread: grip.spot ? threadOfSpot(view, grip.spot) : 0,
      start,
      end,
      isRange: true,
    };
  };
  canvas.onpointerup = () => {
    const [{ drag }, spot] = [view, grip?.spot];
    grip = view.drag = null;
    const selectRange = () => select(view, drag && drag.start < drag.end ? drag : null);
    if (drag && spot) keepRowStill(view, spot, selectRange);
    else if (drag) selectRange();
    else if (displacedClick) displacedClick.repeat();
    else if (spot) clickSpot(view, spot);
    // The tip would hide the answer, or describe a row that has moved here.
    view.pointer = null;
    view.redraw();
  };
  canvas.onpointercancel = canvas.onpointerleave = () => {
    grip = view.drag = view.pointer = null;
    view.redraw();
  };
  const turnWheel = (/** @type {WheelEvent} */ event) => {
    const { x } = follow(event);
    const scale = event.deltaMode ? 30 : 1;
    const pane = canvas === view.pinned.canvas ? view.pinned : view.listed;
    if (event.offsetX < LABEL_WIDTH && !event.shiftKey) return;
    event.preventDefault();
    if (event.shiftKey) {
      pane.scroll += (event.deltaY || event.deltaX) * scale;
      return;
    }
    zoom(view, 1.003 ** (event.deltaY * scale), timeAtX(view, x));
    pan(view, (event.deltaX * scale) / timeWidth(view));
  };
  canvas.addEventListener("wheel", turnWheel, { passive: false });
}

/** Calls `move` while the element is pressed. @param {HTMLElement} target @param {(event: PointerEvent) => void} move */
function whilePressed(target, move) {
  target.onpointerdown = (event) => {
    target.setPointerCapture(event.pointerId);
    move(event);
  };
  target.onpointermove = (event) => target.hasPointerCapture(event.pointerId) && move(event);
}

/** @param {View} view */
export function listenToPointer(view) {
  listenForMovingOn(view);
  listenToCanvas(view, byId("ruler"));
  for (const pane of [view.pinned, view.listed]) {
    listenToCanvas(view, pane.canvas);
    pane.scroller.onscroll = () => {
      readScrollBar(pane);
      view.redraw();
    };
  }
  whilePressed(byId("overview"), ({ offsetX }) =>
    centerOn(view, ((offsetX - LABEL_WIDTH) / timeWidth(view)) * view.trace.facts.length),
  );
}
