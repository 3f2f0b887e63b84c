// The selection and what follows from it: the history, the cursor, the sums and the rows.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { sayDuration } from "../../viewer/format.js";
import { until } from "./browser.js";
import { moduleTest, page, pageTest, user } from "./session.js";
import * as traces from "./traces.js";

const { BUILD, MIXED } = traces;
const LEAD = "#stalls > li > .entry";

const heading = () => user.text("#detail h2");

/** -1 is Back, and 1 is Forward. */
async function go(step) {
  await user.drawn();
  await page.evaluate(
    (step) =>
      new Promise((done) => {
        addEventListener("popstate", () => done(), { once: true });
        history.go(step);
      }),
    step,
  );
}

/** What the page shows, by its parts. */
async function shown() {
  await user.drawn();
  return page.evaluate(() => {
    const texts = (css) => [...document.querySelectorAll(css)].map((one) => one.textContent);
    const parts = ["#ruler", "#tracks", "#detail", "#fold", "[aria-current=true]"];
    return {
      ...Object.fromEntries(parts.map((css) => [css, texts(css)])),
      pinned: texts("#pinned-scroller:not([hidden]) canvas"),
      search: document.querySelector("#search").value,
      theme: document.documentElement.className,
    };
  });
}

pageTest("Back returns to a link's stall after Escape or a kill, with pins and theme", async () => {
  await user.view(MIXED);
  await user.press(LEAD, "priority inversion");
  const stall = await heading();
  await user.followOwnLink();
  await user.keys("Escape");
  await go(-1);
  assert.equal(await heading(), stall);
  await user.press("#kills .entry");
  assert.match(await heading(), /^store was killed at 3\d\.\d+: out of memory/);
  await user.type("#search", "audio");
  await user.clickRow("audio", -1);
  await user.press("#theme");
  await go(-1);
  assert.equal(await heading(), stall);
  const { pin, theme } = await user.address();
  assert.match(pin, /^\d+$/);
  assert.equal(theme, "dark");
  await go(1);
  assert.deepEqual(await user.titles("#pinned"), ["store", "importer", "audio"]);
  assert.match(await user.text("[aria-current=true]"), /^killedstore/);
});

moduleTest("the cursor follows the selection, so Enter explains that wait", async () => {
  await user.view(traces.writeManyStalls(3));
  const enter = async () => {
    await page.focus("#timeline");
    await user.keys("Enter");
    return heading();
  };
  await user.press(LEAD, "vaa");
  const first = await heading();
  assert.equal(await enter(), first);
  await user.press(LEAD, "vca");
  const second = await heading();
  assert.equal(await enter(), second);
  await go(-1);
  assert.equal(await enter(), first);
});

/** Returns the command. */
async function assertSumsAreCommands() {
  const command = await user.text("#sums .command");
  const env = { ...process.env, PATH: `${BUILD}:${process.env.PATH}` };
  const { rows } = JSON.parse(
    execFileSync("sh", ["-c", `${command} --format json`], { env, stdio: "pipe" }),
  );
  const [[, ...states], ...lines] = await page.$$eval("#sums tr:not(.more)", (lines) =>
    lines.map((line) => [...line.children].map((cell) => cell.textContent)),
  );
  for (const [title, ...cells] of lines) {
    const isTotal = title.startsWith("all (");
    const own = rows.filter(({ name, tid }) => isTotal || title === `${name} (${tid})`);
    const sums = states.map((state) => own.reduce((sum, row) => sum + row[`${state}_ns`], 0));
    assert.deepEqual(
      cells,
      sums.map((ns) => (ns ? sayDuration(ns, 3) : "")),
      `${title} in ${command}`,
    );
  }
  assert.match(lines[0][0], new RegExp(`^all \\(${rows.length} thread`));
  return command;
}

pageTest("a range's sums follow the search, and are what their command prints", async () => {
  await user.view(MIXED, "#range=300000000_900000000");
  assert.doesNotMatch(await assertSumsAreCommands(), /--tid/);
  await user.type("#search", "ENCODE, audio");
  assert.match(await assertSumsAreCommands(), /--tid \d/);
  assert.doesNotMatch(await user.text("#sums"), /planner/);
  await user.type("#search", "nosuch");
  assert.equal(await user.text("#sums p, #sums .command"), "No thread matches.");
  await user.view(MIXED, "-C", "5", "#range=300000000_900000000");
  assert.match(await assertSumsAreCommands(), /--tid \d/);
  const reused = traces.writeTrace(({ run }) => {
    run(1, 0, ["first", 11]);
    run(1.1, 0, ["other", 12], "X");
    run(1.2, 0, ["second", 11]);
    run(1.3, 0);
  });
  await user.view(reused, "#range=0_300000000&find=first");
  assert.match(await assertSumsAreCommands(), /--tid 11 --name first/);
  assert.doesNotMatch(await user.text("#sums"), /second/);
});

moduleTest("a second click means the row of the first", async () => {
  await user.view(traces.writeManyStalls(3));
  const [upper, lower] = [await user.point("vba", -1), await user.point("cba", -1)];
  await page.mouse.click(...upper);
  await user.drawn();
  await page.mouse.click(...lower);
  assert.deepEqual(await user.titles("#pinned"), ["vba", "cba"]);
  await page.mouse.click(...lower);
  assert.deepEqual(await user.titles("#pinned"), ["vba"]);

  // The chain's rows come to lie where the click was.
  await user.view(traces.CHAIN, "#find=ui,cache");
  await user.type("#time", "11.24\n");
  const wait = await user.point("ui", 0.5);
  await page.mouse.click(...wait);
  const first = await heading();
  assert.match(first, /^ui /);
  await page.mouse.click(...wait);
  assert.equal(await heading(), first);
});

moduleTest("the boxes replace their text, and a search keeps zoom and folds", async () => {
  await user.view(traces.writeApplication(), "#from=5000000&to=25000000&folded=all");
  const find = async (words) => {
    await user.keys("/");
    await page.keyboard.type(`${words}\n`);
    return user.address();
  };
  await find("helper");
  assert.ok((await user.titles("#tracks")).includes("helper"));
  const near = await find("draw");
  assert.deepEqual([near.find, near.from, near.to], ["draw", "5000000", "25000000"]);
  assert.match(await heading(), /10\.0 ms from 1\.010000/);
  const far = await find("icon");
  assert.deepEqual([far.from, far.to], ["50000000", "70000000"]);
  await user.keys("/", "Backspace", "Enter");
  assert.equal((await user.address()).folded, "all");
  for (const time of ["1.02", "1.07"]) {
    await user.keys("g");
    await page.keyboard.type(`${time}\n`);
  }
  assert.equal((await user.address()).flag, "70000000");
});

pageTest("after random actions, Back and a reload give the same view", async () => {
  let seed = 32;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const pick = (items) => items[below(items.length)];
  const somewhere = async () => {
    const { x, y, width, height } = await user.box("#tracks");
    return [x + 20 + below(Math.floor(width) - 40), y + below(Math.floor(height))].map(Math.floor);
  };
  const keys = async (...names) => {
    await page.focus("#timeline");
    await user.keys(...names);
  };
  const actions = [
    async () => pick(await page.$$(LEAD)).click(),
    () => user.press("#kills .entry"),
    () => user.press(pick(["#fold", "#theme", "#reset"])),
    () => user.type("#search", pick(["e", "db", "a*o"])),
    () => user.type("#time", pick(["32.5\n", "32.4,32.6\n"])),
    () => keys(pick(["w", "s", "d", "n", "Escape"])),
    () => keys("ArrowDown", "ArrowDown", "ArrowRight", pick(["Enter", "p"])),
    async () => page.mouse.click(...(await somewhere())),
  ];
  // Pins and the theme are no part of a step. With the pins go the listed rows that have room.
  const ofStep = (view) => ({ ...view, pinned: null, theme: null, "#tracks": null });
  const selected = (view) => view["#detail"][0].split("Time by state")[0];
  const assertReloadIsSame = async () => {
    const view = await shown();
    await user.address();
    await page.reload();
    await until(page, () => performance.getEntriesByName("frame").length);
    assert.deepEqual(await shown(), view);
  };

  await user.view(MIXED);
  const steps = [await shown()];
  for (let round = 0; round < 2; round++) {
    for (let turn = 0; turn < 10 || steps.length < 5; turn++) {
      await pick(actions)();
      await page.mouse.move(0, 0);
      const view = await shown();
      if (selected(view) === selected(steps.at(-1))) steps.pop();
      steps.push(view);
    }
    await assertReloadIsSame();
    while (steps.length > 2) {
      const { theme } = steps.pop();
      await go(-1);
      const view = await shown();
      assert.deepEqual(ofStep(view), ofStep(steps.at(-1)));
      assert.equal(view.theme, theme);
      steps.splice(-1, 1, view);
    }
    await assertReloadIsSame();
  }
});
