// The pointer and the wheel.
import { byId, clamp } from "./format.js";
import { centerOn, itemAt, LABEL_WIDTH, pan, select, selectAt, toggleRow, zoom } from "./state.js";
import { spotAt } from "./tip.js";
import { readScrollBar, timeAtX, timeWidth } from "./tracks.js";

/** @typedef {import("./state.js").View} View */

const LEAST_DRAG = 4; // pixels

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
    return (view.pointer = { x, y });
  };
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    const point = follow(event);
    canvas.setPointerCapture(event.pointerId);
    grip = { x: point.x, time: timeAtX(view, point.x), spot: spotAt(view, point) };
    view.cursor = view.flag = null;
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
    const row = spot?.pane.rows[spot.index];
    if (drag) select(view, drag.start < drag.end ? drag : null);
    else if (row && (spot.isOnTitle || row.kind === "group")) toggleRow(view, row);
    else if (spot) selectAt(view, spot);
    // The rows may have moved, and a tip would now describe another.
    view.pointer = null;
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
  whilePressed(byId("grip"), ({ clientY }) => {
    const height = byId("detail").getBoundingClientRect().bottom - clientY;
    byId("detail").style.height = `${clamp(height, 40, innerHeight - 240)}px`;
  });
}
