// The heading: what the page covers, and what limits its answers.
import { byId, element, printable, sayClock, sayCount, sayDuration, shellWord } from "./format.js";
import { STATES, UNKNOWN } from "./intervals.js";

/** @param {import("./data.js").Facts} facts */
function listCaveats(facts) {
  const share = (/** @type {number} */ ns) => Math.round((100 * ns) / Math.max(facts.stalledNs, 1));
  const [inferred, unknown] = [share(facts.inferredNs), share(facts.unknownNs)];
  return [
    facts.filters.length && `only ${printable(facts.filters.map(shellWord).join(" "))}`,
    facts.hasLoss && `${facts.lostEvents ? sayCount(facts.lostEvents, "event") : "events"} lost`,
    facts.grain && `intervals under ${sayDuration(facts.grain)} are merged`,
    facts.thinnedBoxes &&
      `${facts.thinnedBoxes.toLocaleString("en")} markers and frames under that are left out; each name and each late frame stays`,
    inferred + unknown && `${inferred}% of the stalls' time is inferred and ${unknown}% unknown`,
    !facts.hasWakeups && "no wake-ups were recorded, so waits for other threads cannot be seen",
    !facts.hasModule && "only the leading stalls can be explained",
    facts.isExcerpt && "the page lacks the trace's far parts, so `why` may know more",
  ].filter(Boolean);
}

/** @param {import("./data.js").Trace} trace */
export function fillHeader({ facts, origin }) {
  /** @type {(shown: number, all: number, noun: string) => string} */
  const someOf = (shown, all, noun) =>
    (shown < all ? `${shown.toLocaleString("en")} of ` : "") + sayCount(all, noun);
  const listed = facts.processes.reduce((count, { threads }) => count + threads.length, 0);
  const length = sayDuration(facts.length);
  const isWindow = facts.length < facts.traceLength;
  document.title = `${printable(facts.title)} · whywait`;
  byId("title").textContent = printable(facts.title);
  byId("about").textContent = [
    isWindow
      ? `a window of ${length} from ${sayClock(origin, 0)}, in a trace of ${sayDuration(facts.traceLength)}`
      : length,
    someOf(facts.cpuIsChosen.filter(Boolean).length, facts.cpuIsChosen.length, "CPU"),
    someOf(listed, facts.threadCount, "thread"),
    // The figures of `summary` for a window, and of `info` for a trace.
    isWindow
      ? `${sayCount(facts.switches - facts.switchesFromIdle, "switch")} from threads`
      : sayCount(facts.switches, "switch"),
    facts.os && printable(facts.os),
  ]
    .filter(Boolean)
    .join(" · ");
  const caveats = listCaveats(facts);
  const { warnings } = facts;
  if (caveats.length && warnings.length) caveats.push(sayCount(warnings.length, "warning"));
  else caveats.push(...warnings.map((text) => printable(text.split(";")[0])));
  byId("caveats").hidden = !caveats.length;
  byId("caveats").append(
    element("summary", caveats.join(" · ")),
    ...warnings.map((text) => element("p", printable(text))),
  );
  byId("caveats").classList.toggle("bare", !warnings.length);
}

/** @param {import("./palette.js").Palette} palette */
export function fillLegend(palette) {
  byId("legend").replaceChildren(
    ...STATES.map((name, state) => {
      const swatch = element("i");
      const color = palette.states[state];
      swatch.style.background =
        state === UNKNOWN
          ? `repeating-linear-gradient(135deg, ${color} 0 1px, transparent 1px 4px)`
          : color;
      return element("span", swatch, name);
    }),
  );
}
