// The page's module says what the command says. This needs no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { inflate } from "../../viewer/data.js";
import { startModule, usePrepared } from "../../viewer/explainer.js";
import { sayClock, sayDuration } from "../../viewer/format.js";
import { readRequests, requestSelection } from "../../viewer/requests.js";
import { parseSearch } from "../../viewer/search.js";
import * as traces from "./traces.js";

const { CHAIN, lacksModule, MIXED, partOf, whywait, writePage } = traces;

async function readPage(trace, ...options) {
  const page = writePage(trace, ...options);
  const part = (name) => inflate(partOf(page, name));
  const facts = JSON.parse(new TextDecoder().decode(await part("facts")));
  const explainer = facts.hasModule
    ? await startModule(await part("module"), await part("image"), facts)
    : usePrepared(await part("tracks"), await part("answers"));
  return { facts, explainer };
}

function assertSameAsCommand({ facts, explainer }, question) {
  const answer = explainer.answer(question);
  const { asked } = answer;
  const time = [asked.start, asked.end].map((ns) => sayClock(BigInt(facts.origin), ns, 9));
  const words = ["why", facts.path, "--tid", facts.tids[asked.thread], "--time", time.join()];
  assert.equal(stripVTControlCharacters(answer.text), whywait(...words), words.join(" "));
  return { answer, words };
}

const CASES = [
  [CHAIN],
  [MIXED],
  [MIXED, "--start", "900ms", "--stop", "1.2s"],
  ["tests/data/mixed-lost.data.xz"],
  ["tests/data/mixed-ftrace.txt.xz"],
  ["tests/data/g-quota.data.xz"],
  [traces.writeApplication()],
  [traces.writeDeepStack(20)],
];
for (const [trace, ...options] of CASES)
  test(`stalls, waits and ranges of ${trace} ${options}`, { skip: lacksModule }, async () => {
    const page = await readPage(trace, ...options);
    const { facts, explainer } = page;
    const leads = facts.incidents.slice(0, 5).map(({ stalls }) => stalls[0]);
    assert.ok(leads.length);
    const { answer, words } = assertSameAsCommand(page, leads[0]);
    assert.equal(answer.folded, whywait(...words, "--format", "folded"));
    for (const lead of leads.slice(1)) assertSameAsCommand(page, lead);
    const threads = facts.processes.flatMap((process) => process.threads);
    let seed = 1;
    const roll = (bound) => Math.floor(((seed = (seed * 48271) % 2147483647) / 2147483647) * bound);
    for (let compared = 0; compared < 5;) {
      const [thread, time] = [threads[roll(threads.length)], roll(facts.length)];
      const wait = explainer.waitAt(thread, time);
      if (!wait) continue;
      assertSameAsCommand(page, { thread, ...wait });
      assertSameAsCommand(page, { thread, start: time, end: time + 1 + roll(facts.length - time) });
      compared++;
    }
  });

test(
  "a click in an event loop's call explains that call alone",
  { skip: lacksModule },
  async () => {
    const page = await readPage("tests/data/field/loaded-outbound.data.xz");
    const { facts, explainer } = page;
    const stalls = facts.incidents.flatMap((incident) => incident.stalls);
    const { thread } = stalls.find((stall) => /^waited for a reply from php/.test(stall.sentence));
    const calls = new Set();
    for (let time = 0; time < facts.length; time += Math.ceil(facts.length / 300)) {
      const wait = explainer.waitAt(thread, time);
      if (!wait) continue;
      const answer = explainer.answer({ thread, ...wait });
      assert.deepEqual([answer.wait.start, answer.wait.end], [wait.start, wait.end]);
      assert.ok(answer.sentence.startsWith(wait.sentence), answer.sentence);
      assert.equal(answer.text.trimEnd().split("\n\n").length, 2, answer.text);
      if (calls.size < 3 && !calls.has(wait.end) && /for a reply/.test(wait.sentence)) {
        calls.add(wait.end);
        assertSameAsCommand(page, { thread, ...wait });
      }
    }
    assert.equal(calls.size, 3);
  },
);

test("a culprit's boxes cover all the time that it ran", { skip: lacksModule }, async () => {
  const [ui, worker, other] = ["ui", "worker", "other"].map((name, i) => [name, 11 + i]);
  const { facts, explainer } = await readPage(
    traces.writeTrace(({ run, wake }) => {
      run(1, 0, ui);
      run(1.001, 0, worker, "D");
      for (let turn = 1; turn < 30; turn++) {
        run(1.001 + turn * 0.004, 0, other, "R");
        run(1.0011 + turn * 0.004, 0, worker);
      }
      wake(1.121, 0, ui);
      run(1.122, 0, ui);
    }),
  );
  const thread = facts.tids.indexOf("11");
  const { cause } = explainer.answer({ thread, ...explainer.waitAt(thread, 50e6) });
  assert.equal(facts.tids[cause.thread], "12");
  assert.deepEqual(cause.parts, [{ start: 1e6, end: 121e6 }]);
});

test("a page without the module has the command's answers for its leading stalls", async () => {
  const page = await readPage(MIXED, "--intervals", "3000");
  assert.equal(page.facts.hasModule, false);
  for (const { stalls } of page.facts.incidents.slice(0, 5)) assertSameAsCommand(page, stalls[0]);
  assert.equal(page.explainer.answer({ thread: 1, start: 1, end: 2 }), null);
});

for (const [name, ...options] of [
  ["loaded-few-workers"],
  ["loaded-loop-blocked", "--start", "1s", "--stop", "2s", "--min", "100ms"],
  ["loaded-healthy-consumers"],
  ["loaded-healthy-stack", "--intervals", "1000"],
])
  test(`requests of ${name} ${options}`, async () => {
    const { facts, explainer } = await readPage(`tests/data/field/${name}.data.xz`, ...options);
    const requests = readRequests(facts.requests);
    assert.ok(facts.endpoints.length);
    for (const { slowest } of facts.endpoints.slice(0, 3)) {
      const question = requestSelection(requests, requests.numbers.indexOf(slowest));
      const { text, waterfall } = explainer.answer(question);
      const min = options.includes("--min") ? options.slice(-2) : [];
      const printed = whywait("why", facts.path, "--request", `${slowest}`, ...min);
      assert.equal(stripVTControlCharacters(text), printed);
      assert.deepEqual(waterfall.tiers[0].boxes, [question.start, question.end]);
      assert.ok(printed.includes(`queued ${sayDuration(waterfall.tiers[0].queued)}`));
    }
  });

test("the search takes words, lists and globs, and no text is a bad pattern", () => {
  const names = ["audio", "encode-0", "encode-12", "kworker/1:1H", "a(b", "[x]", "CPU 1", "CPU 12"];
  for (const [query, expected] of [
    ["AUD", "audio"],
    ["audio, kwork", "audio kworker/1:1H"],
    ["enc*", "encode-0 encode-12"],
    ["*code-?", "encode-0"],
    ["e*c*[1-9]", "encode-12"],
    ["encode-[!1]", "encode-0"],
    ["code*", ""],
    ["a(", "a(b"],
    ["[x]", "[x]"],
    ["[9-0]\\", ""],
    ["cpu 1", "CPU 1"],
  ])
    assert.equal(names.filter(parseSearch(query, []).matches).join(" "), expected, query);
  assert.equal(parseSearch(`${"*a".repeat(40)}*b`, []).matches("a".repeat(200)), false);
});
