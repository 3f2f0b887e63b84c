import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, before, test } from "node:test";
import { launch, open } from "./browser.js";

const program = `${process.env.WHYWAIT_BUILD ?? "build"}/whywait`;
const folder = mkdtempSync(`${tmpdir()}/whywait-`);
const INVERT = "tests/data/c-invert.data.xz";
let browser;
before(async () => (browser = await launch()));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

function view(trace, ...options) {
  execFileSync(program, ["view", trace, "-o", `${folder}/page.html`, ...options], {
    stdio: "pipe",
  });
  return open(browser, `file://${folder}/page.html`);
}

/** Does something, and gives the address's fields once they have followed. */
async function addressAfter(page, action) {
  await page.waitForFunction(() => location.hash);
  const old = page.url();
  await action();
  await page.waitForFunction((url) => location.href !== url, old);
  await page.waitForTimeout(300);
  return Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));
}

/** Points at a row of the tracks, some way across them. */
async function pointAt(page, row, fraction) {
  const box = await page.locator("#tracks").boundingBox();
  await page.mouse.move(box.x + 176 + (box.width - 176) * fraction, box.y + 22 + 20 * row + 10);
}

test("a click on a stall zooms to it, pins its chain and says why", async () => {
  const page = await view(INVERT);
  const address = await addressAfter(page, () => page.click("#stalls button"));
  assert.ok(Math.abs(address.to - address.from - 1.5 * 154_939_700) < 2);
  assert.match(
    await page.textContent("#detail"),
    /control \(154\) waited 154.9 ms at 24.441023: priority inversion/,
  );
  await pointAt(page, 1, 0.5);
  assert.match(
    await page.textContent("#tip"),
    /control \(154\): sleeping\n154.9 ms.*\nwoken by logger/,
  );
  await pointAt(page, 7, 0.5);
  assert.match(await page.textContent("#tip"), /CPU 1: (running|interrupt on) planner/);
  const again = await open(browser, page.url());
  assert.equal(await again.textContent("#detail"), await page.textContent("#detail"));
  assert.deepEqual(page.problems, []);
});

test("the wheel and the keys zoom and pan", async () => {
  const page = await view(INVERT);
  await pointAt(page, 3, 0.5);
  const wheeled = await addressAfter(page, () => page.mouse.wheel(0, -400));
  assert.ok(wheeled.from > 4e8 && wheeled.to < 1.2e9);
  const zoomed = await addressAfter(page, () => page.keyboard.press("w"));
  assert.ok(Math.abs((zoomed.to - zoomed.from) / (wheeled.to - wheeled.from) - 0.8) < 1e-6);
  const panned = await addressAfter(page, () => page.keyboard.press("d"));
  assert.ok(Math.abs((panned.from - zoomed.from) / (zoomed.to - zoomed.from) - 0.1) < 1e-6);
});

test("search finds a thread, and a dragged range has the command's figures", async () => {
  const page = await view(INVERT);
  await addressAfter(page, () => page.fill("#search", "logg"));
  await pointAt(page, 1, 0.1);
  await page.mouse.down();
  await pointAt(page, 1, 0.6);
  const [start, stop] = (await addressAfter(page, () => page.mouse.up())).range.split("-");
  const options = [
    "--name",
    "logger",
    "--start",
    `${start}ns`,
    "--stop",
    `${stop}ns`,
    "--format",
    "json",
  ];
  const [row] = JSON.parse(execFileSync(program, ["threads", INVERT, ...options])).rows;
  const cells = await page.locator("#detail tr:last-child td").allTextContents();
  assert.deepEqual(cells.slice(0, 2), ["logger (156)", `${(row.running_ns / 1e6).toFixed(1)} ms`]);
});

test("names stay text, and a wait shows its stack", async () => {
  const name = "</script><b>x<!--";
  writeFileSync(
    `${folder}/t.txt`,
    `a 11 [000] 1.0: sched:sched_switch: ${name}:11 [120] D ==> swapper/0:0 [120]\n` +
      "\tffffffff81000020 pipe_read+0x10 ([kernel.kallsyms])\n\n" +
      `b 0 [000] 1.5: sched:sched_switch: swapper/0:0 [120] R ==> ${name}:11 [120]\n`,
  );
  const page = await view(`${folder}/t.txt`, "--all");
  assert.equal(await page.textContent("#stalls b"), name);
  await pointAt(page, 3, 0.5);
  assert.match(await page.textContent("#tip"), /<b>x<!-- \(11\): blocked[^]*pipe_read/);
  assert.deepEqual(page.problems, []);
});

test("past its size the page merges short intervals and says so; dark is kept", async () => {
  const page = await view("tests/data/mixed-zstd.data", "--intervals", "1000");
  assert.match(await page.textContent("#warnings"), /merged.*--start and --stop/);
  assert.equal((await addressAfter(page, () => page.click("#theme"))).theme, "dark");
  assert.equal(await page.getAttribute("html", "class"), "dark");
});
