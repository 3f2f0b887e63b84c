// The text around the tracks: heading, stalls, legend, details and the tip under the pointer.
import { CPU_STATES, MERGED, placeAt, STATES, timeByState } from "./data.js";
import { byId, element, sayClock, sayLength } from "./format.js";

const [MOST_THREADS, MOST_FRAMES] = [50, 16];

/** @param {import("./data.js").Track} [track] */
function sayThread(track) {
  return track ? `${track.name} (${track.tid})` : "an unlisted thread";
}

/**
 * @param {import("./data.js").Trace} trace
 * @param {(place: number) => void} choose is told of a click on a stall
 */
export function fillPanels({ facts, threads }, choose) {
  const counts = [
    `${facts.cpus} CPUs`,
    `${threads.length} threads`,
    `${facts.switches.toLocaleString("en")} switches`,
  ];
  document.title = `${facts.title} · whywait`;
  byId("title").textContent = facts.title;
  byId("about").textContent = [facts.os, sayLength(facts.length), ...counts]
    .filter(Boolean)
    .join(" · ");
  byId("warnings").append(...facts.warnings.map((text) => element("li", `⚠ ${text}`)));
  facts.stalls.forEach((stall, place) => {
    const name = element("b", threads[stall.thread - 1].name);
    const button = element(
      "button",
      element("time", sayLength(stall.end - stall.start)),
      name,
      element("span", stall.sentence),
    );
    button.onclick = () => choose(place);
    byId("stalls").append(element("li", button));
  });
  const remarks = [
    !facts.stalls.length && `None of ${sayLength(facts.shortest)} or more was seen.`,
    !facts.hasWakeups && "The trace holds no wake-ups, so waits for other threads cannot be seen.",
  ];
  for (const remark of remarks.filter(Boolean)) {
    byId("stalls").append(Object.assign(element("li", String(remark)), { className: "none" }));
  }
}

/** @param {import("./palette.js").Palette} palette */
export function fillLegend(palette) {
  byId("legend").replaceChildren(
    ...STATES.flatMap((name, state) => {
      const swatch = element("i");
      swatch.style.background = palette.states[state];
      return [swatch, name];
    }),
  );
}

/** @param {import("./state.js").View} view @param {[number, number]} range */
function rangeTable({ trace, rows }, [start, end]) {
  const shown = new Set(rows.flatMap(({ track }) => (track && !track.isCpu ? [track] : [])));
  const wanted = (/** @type {Float64Array} */ ns) => ns[0] + ns[1] + ns[2] + ns[3] + ns[5];
  const times = [...shown].map((track) => ({
    name: sayThread(track),
    ns: timeByState(trace, track, start, end),
  }));
  const busy = times.filter(({ ns }) => wanted(ns) > 0).sort((a, b) => wanted(b.ns) - wanted(a.ns));
  const total = times.reduce(
    (sum, { ns }) => sum.map((part, state) => part + ns[state]),
    new Float64Array(8),
  );
  const states = [...STATES.keys()].filter((state) => total[state] > 0);
  const line = (/** @type {{name: string, ns: Float64Array}} */ { name, ns }) =>
    element(
      "tr",
      element("td", name),
      ...states.map((state) => element("td", ns[state] >= 1 ? sayLength(ns[state]) : "")),
    );
  const titles = [`${sayLength(end - start)} selected`, ...states.map((state) => STATES[state])];
  const heading = element("tr", ...titles.map((title) => element("th", title)));
  return element(
    "table",
    heading,
    line({ name: `all ${shown.size} threads`, ns: total }),
    ...busy.slice(0, MOST_THREADS).map(line),
  );
}

/** @param {import("./state.js").View} view */
export function fillDetail(view) {
  const { facts, threads } = view.trace;
  const stall = facts.stalls[view.stall];
  byId("stalls")
    .querySelectorAll("button")
    .forEach((button, place) => button.setAttribute("aria-current", `${place === view.stall}`));
  byId("detail").replaceChildren();
  if (view.range) {
    const seconds = view.range.map((time) => sayClock(facts.origin, time));
    byId("detail").append(
      rangeTable(view, view.range),
      element("code", `--time ${seconds.join(",")}`),
    );
  } else if (stall) {
    const what = `${sayThread(threads[stall.thread - 1])} waited ${sayLength(stall.end - stall.start)} at ${sayClock(facts.origin, stall.start)}`;
    byId("detail").append(element("p", element("b", what), `: ${stall.sentence}`));
  }
}

/**
 * What is at that time of the track, as lines of text; none outside its life.
 * @param {import("./data.js").Trace} trace
 * @param {import("./data.js").Track} track
 * @param {number} time
 */
export function describe(trace, track, time) {
  const { facts, starts, kinds, links, threads } = trace;
  const place = placeAt(trace, track, time);
  if (!track.count || time < starts[place] || time >= starts[place + 1]) return [];
  const [state, waker, link] = [kinds[place] & 7, (kinds[place] >> 3) & 7, links[place]];
  const [reason, stack] = (trace.places.get(place) ?? []).map((text) => facts.texts[text - 1]);
  const ender =
    waker === 1
      ? sayThread(threads[(link >> 1) - 1]) + (link & 1 ? ", inferred" : "")
      : ["", "", "a timer", "a disk", "an interrupt"][waker];
  return [
    track.isCpu
      ? `${track.name}: ${CPU_STATES[state]}${link ? `${state === 3 ? " on" : ""} ${sayThread(threads[link - 1])}` : ""}`
      : `${sayThread(track)}: ${STATES[state]}${state < 4 && link ? ` on CPU ${link - 1}` : ""}`,
    `${sayLength(starts[place + 1] - starts[place])} from ${sayClock(facts.origin, starts[place])}`,
    kinds[place] & MERGED ? "Several short intervals, merged; this is the longest." : "",
    ender && `woken by ${ender}`,
    reason && `in ${reason}`,
    ...(stack
      ?.split("\n")
      .slice(0, MOST_FRAMES)
      .map((frame) => `    ${frame}`) ?? []),
  ].filter(Boolean);
}
