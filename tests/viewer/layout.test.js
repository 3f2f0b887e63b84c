// What can be seen: merged pages, colours, the order of rows, the panel and the grips.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sumThrough } from "../../viewer/intervals.js";
import { LABEL_WIDTH, ROW_HEIGHT } from "../../viewer/state.js";
import { LAPTOP, resize } from "./browser.js";
import { page, pageTest, user } from "./session.js";
import * as traces from "./traces.js";

const LEAD = "#stalls > li > .entry";

/** "app" runs a quarter of each 100 us on CPU 2, with these markers each time. */
function writeBusyApp(markersAt) {
  return traces.writeTrace(({ event, run }) => {
    for (let turn = 0; turn < 2000; turn++) {
      const time = 1 + turn * 1e-4;
      const names = markersAt(turn);
      run(time, 2, ["app", 11]);
      for (const name of names) event(time + 5e-6, 2, `tracing_mark_write: B|11|${name}`);
      names.forEach(() => event(time + 1e-5, 2, "tracing_mark_write: E|11"));
      run(time + 2.5e-5, 2);
    }
  });
}

/** "link0" waits for "link1", and so on, and the last waits for nobody. */
function writeLongChain(length) {
  const links = Array.from({ length }, (_, i) => [`link${i}`, 100 + i]);
  return traces.writeTrace(({ run, wake }) => {
    links.forEach((link, i) => run(1 + i * 1e-4, 0, link, "D"));
    for (let i = length - 2; i >= 0; i--) {
      wake(1.2 - i * 1e-4, 0, links[i]);
      run(1.20005 - i * 1e-4, 0, links[i], "X");
    }
    run(1.21, 0);
  });
}

async function heightOf(selector) {
  await user.drawn();
  return Math.round((await user.box(selector)).height);
}

async function dragGrip(selector, pixels) {
  const { x, y } = await user.box(selector);
  const [left, top] = [x + 50, y + 3].map(Math.round);
  await page.mouse.move(left, top);
  await page.mouse.down();
  await page.mouse.move(left, top + pixels);
  await page.mouse.up();
}

test("a column's sums are those of its intervals, however many it has", () => {
  const [first, count] = [3, 90];
  const starts = Float64Array.from({ length: first + count + 1 }, (_, i) => i * i);
  const kinds = Uint8Array.from(starts, (start, i) => (start + (i >> 2)) % 8);
  const [track, totals] = [{ first, count, sums: null }, new Float64Array(8)];
  for (let from = first; from < first + count; from++) {
    const expected = new Float64Array(8);
    for (let to = from; to < first + count; to++) {
      expected[kinds[to]] += starts[to + 1] - starts[to];
      assert.equal(sumThrough({ starts, kinds }, track, from, starts[to], totals), to);
      assert.deepEqual(totals, expected);
    }
  }
});

pageTest("a merged page keeps short markers, and empty CPUs come last", async () => {
  const nested = Array.from({ length: 18 }, (_, depth) => `depth${depth}`);
  const trace = writeBusyApp((turn) => ({ 700: ["rare"], 900: nested })[turn] ?? []);
  await user.view(trace, "--intervals", "200");
  assert.match(await user.text("#caveats summary"), /are merged · (?!.*left out)/);
  const titles = (await user.titles("#tracks")).join();
  assert.match(titles, /^CPUs,CPU 2,.*,app,CPUs with no thread seen,CPU 0,CPU 1$/);
  const [[x, y], box] = [await user.point("app", 0.5), await user.box("#tracks")];
  const column = await user.pixels("#tracks", x - box.x, Math.round(y - box.y) - 8, 1, 16);
  assert.equal(column.filter((pixel) => pixel.join() === "0,158,115").length, 4, "ran a quarter");
  for (const name of ["rare", "depth17"]) {
    await user.type("#search", name);
    assert.ok((await user.titles("#tracks")).includes("markers of app"), name);
  }
});

pageTest("where markers are too many, each name stays and the rest are counted", async () => {
  const trace = writeBusyApp((turn) => [turn === 700 ? "rare" : "common"]);
  await user.view(trace, "--intervals", "200", "#find=rare");
  assert.match(await user.text("#caveats summary"), /are merged · 1,998 markers .* left out/);
  assert.ok((await user.titles("#tracks")).includes("markers of app"));
});

pageTest("only late frames are red, even among many in one pixel", async () => {
  const trace = traces.writeTrace(({ event, run }) => {
    const frame = (start, end, number) => {
      event(start, 0, `tracing_mark_write: B|11|Choreographer#doFrame ${number}`);
      event(end, 0, "tracing_mark_write: E|11");
    };
    run(1, 0, ["app", 11]);
    for (let i = 0; i < 30; i++) frame(1 + i * 0.016, 1.014 + i * 0.016, i);
    frame(1.5, 1.56, 30);
    for (let i = 0; i < 30; i++) frame(1.57 + i * 0.016, 1.584 + i * 0.016, 31 + i);
    run(1001, 0);
  });
  const isRed = ([red, green, blue]) => red > green + 60 && red > blue + 40;
  const count = async (title, hasColor) => {
    const [[, y], box] = [await user.point(title, 0), await user.box("#tracks")];
    const area = [LABEL_WIDTH, Math.round(y - box.y) + 7, box.width - LABEL_WIDTH, 1];
    return (await user.pixels("#tracks", ...area)).filter(hasColor).length;
  };
  await user.view(trace);
  assert.equal(await count("frames", isRed), 1);
  await user.type("#time", "1,1.3\n");
  await user.keys("Escape");
  assert.ok((await count("frames", ([red, , blue]) => blue > red + 60)) > 600);
  assert.deepEqual([await count("frames", isRed), await count("markers", isRed)], [0, 0]);
});

pageTest("marker rows name their thread and fold, and a link keeps that", async () => {
  const lanes = async () => (await user.titles("#tracks")).filter((title) => / of app/.test(title));
  await user.view(traces.writeFrames());
  assert.match(await user.hover("async markers", -1), /app \(11\)\nA click folds/);
  await user.clickRow("async markers", -1);
  assert.deepEqual(await lanes(), ["frames of app"]);
  await user.address();
  await user.followOwnLink();
  assert.deepEqual(await lanes(), ["frames of app"]);
  await user.keys(...Array(4).fill("ArrowDown"), "p");
  assert.deepEqual(await lanes(), ["async markers of app", "frames of app", "markers of app"]);
});

pageTest("the cause, the stacks and the flame graph each begin at the panel's top", async () => {
  await user.view("tests/data/field/loaded-loop-blocked.data.xz");
  await user.press(LEAD);
  assert.match(await user.text(".cause pre"), /slept on a timer.*\nat .*ratesource\.py:\d+/);
  const panel = await user.box("#detail");
  assert.ok((await user.box(".cause pre")).top < panel.bottom - 100);
  const [shown, copied] = await page.evaluate(() => {
    const why = document.querySelector(".why");
    getSelection().selectAllChildren(why);
    const lines = [...why.querySelectorAll("pre > div")];
    lines.sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top);
    return [lines.map((line) => line.textContent).join(""), `${getSelection()}`];
  });
  assert.equal(shown, await user.text(".why"), "the lines show in their order");
  const linesOf = (text) => text.split(/\r?\n/).filter(Boolean);
  assert.deepEqual(linesOf(copied), linesOf(shown));
  for (const [tab, part] of Object.entries({ Stacks: ".stack", Flame: ".flame" })) {
    await user.press(".tabs button", tab);
    const { top, height } = await user.box(part);
    assert.ok(height > 0 && top < panel.bottom - 100, tab);
  }
  assert.ok((await user.box(".flame")).width > panel.width - 60);
});

pageTest("the culprit's row is in view, and pointer and keys resize", async () => {
  await user.view(writeLongChain(12));
  await user.press(LEAD, "link");
  assert.ok((await user.titles("#pinned")).includes("link11"));
  for (const [grip, part, growth] of [
    ["#pinned-grip", "#pinned-scroller", 1],
    ["#grip", "#detail", -1],
  ]) {
    const own = await heightOf(part);
    await dragGrip(grip, -50);
    assert.equal(await heightOf(part), own - 50 * growth);
    await page.focus(grip);
    await user.keys("ArrowDown");
    assert.equal(await heightOf(part), own - (50 - ROW_HEIGHT) * growth);
    await user.keys(...Array(5).fill(growth > 0 ? "PageDown" : "PageUp"));
    assert.ok((await heightOf(part)) > own && (await heightOf("#tracks")) >= ROW_HEIGHT);
    assert.ok((await user.box("footer")).bottom <= LAPTOP.height + 1);
    await user.keys("Enter");
    assert.equal(await heightOf(part), own);
  }
});

pageTest("in a small window the panel opens in sight", async () => {
  await user.view(traces.CHAIN);
  for (const size of [
    { width: 800, height: 700 },
    { width: 683, height: 400 },
  ]) {
    await resize(page, size);
    await user.press(LEAD);
    await user.drawn();
    assert.ok((await user.box("#detail h2")).bottom < size.height, `at ${size.width} px`);
    await user.keys("Escape");
  }
});
