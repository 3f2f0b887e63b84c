// Folded stacks as a flame graph that grows downwards. A click on a frame widens it.
import { element, keepOrder, sayDuration } from "./format.js";
import { THREAD_COLORS } from "./palette.js";

/** @typedef {{name: string, us: number, children: Map<string, FlameNode>}} FlameNode */

const DEEPEST_FLAME = 80;
const THINNEST_FLAME = 0.003; // of the width

/** @param {string} folded */
function readFolded(folded) {
  /** @type {FlameNode} */
  const root = { name: "all", us: 0, children: new Map() };
  for (const [, stack, us] of folded.matchAll(/^(.*) (\d+)$/gm)) {
    const names = stack.split(";");
    // The cause is at the end, so that is kept.
    const extra = names.length - DEEPEST_FLAME;
    if (extra > 1) names.splice(DEEPEST_FLAME / 2, extra, `${extra} more frames`);
    let node = root;
    root.us += Number(us);
    for (const name of names) {
      const child = node.children.get(name) ?? { name, us: 0, children: new Map() };
      node.children.set(name, child);
      (node = child).us += Number(us);
    }
  }
  return root;
}

/**
 * @param {FlameNode} node
 * @param {number} wholeUs what the graph's width stands for
 * @param {(node: FlameNode) => void} widen
 * @returns {HTMLElement}
 */
function flameOf(node, wholeUs, widen) {
  const name = keepOrder(node.name);
  const frame = element("span", name);
  const hash = [...name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0);
  frame.style.background = THREAD_COLORS[hash % THREAD_COLORS.length];
  frame.title = `${name}: ${sayDuration(node.us * 1e3)}`;
  frame.onclick = () => widen(node);
  const children = [...node.children.values()]
    .filter((child) => child.us >= wholeUs * THINNEST_FLAME)
    .sort((a, b) => b.us - a.us)
    .map((child) => {
      const made = flameOf(child, wholeUs, widen);
      made.style.width = `${(100 * child.us) / node.us}%`;
      return made;
    });
  return element("div", frame, ...children);
}

/** Null if the stacks hold no whole microsecond. @param {string} folded */
export function flameGraph(folded) {
  const root = readFolded(folded);
  const top = root.children.size === 1 ? [...root.children.values()][0] : root;
  const graph = element("div.flame");
  /** A click on the widened frame goes back. @param {FlameNode} shown */
  const show = (shown) =>
    graph.replaceChildren(flameOf(shown, shown.us, (node) => show(node === shown ? top : node)));
  if (!root.us) return null;
  show(top);
  return graph;
}
