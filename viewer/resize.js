// The two grips, by which the pinned rows and the panel are resized. style.css limits the sizes.
import { byId } from "./format.js";
import { ROW_HEIGHT } from "./state.js";

/**
 * @param {HTMLElement} grip
 * @param {HTMLElement} part
 * @param {number} growth 1 if the part grows as the grip goes down, or else -1
 */
function listenToGrip(grip, part, growth) {
  /** Null is the part's own height. @param {?number} height */
  const resize = (height) => {
    part.classList.toggle("resized", height !== null);
    part.style.setProperty("--height", `${Math.max(height ?? 0, 0)}px`);
  };
  grip.onpointerdown = (down) => {
    const height = part.offsetHeight;
    grip.setPointerCapture(down.pointerId);
    grip.onpointermove = ({ clientY }) => resize(height + growth * (clientY - down.clientY));
  };
  grip.onlostpointercapture = () => (grip.onpointermove = null);
  grip.ondblclick = () => resize(null);
  grip.onkeydown = (event) => {
    const rows = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 }[event.key];
    if (!rows && event.key !== "Enter") return;
    event.preventDefault();
    event.stopPropagation();
    resize(rows ? part.offsetHeight + growth * rows * ROW_HEIGHT : null);
  };
  const tellSize = () =>
    grip.setAttribute("aria-valuenow", `${Math.round((100 * part.offsetHeight) / innerHeight)}`);
  new ResizeObserver(tellSize).observe(part);
}

/** @param {import("./state.js").View} view */
export function listenToGrips(view) {
  listenToGrip(byId("pinned-grip"), view.pinned.scroller, 1);
  listenToGrip(byId("grip"), byId("detail"), -1);
}
