// The page from file://, in the browser that WHYWAIT_BROWSER names.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { LABEL_WIDTH, ROW_HEIGHT } from "../../viewer/state.js";
import { LAPTOP, resize, until } from "./browser.js";
import { moduleTest, page, pageTest, user } from "./session.js";
import * as traces from "./traces.js";

const { BUILD, CHAIN, MIXED, rowsOf } = traces;
const LEAD = "#stalls > li > .entry";
const INVERT = "tests/data/c-invert.data.xz";

/** Gives a command of the panel to a shell. */
function runInShell(command) {
  const env = { ...process.env, PATH: `${BUILD}:${process.env.PATH}` };
  return execFileSync("sh", ["-c", command], { env, stdio: "pipe", encoding: "utf8" });
}

async function assertPanelIsCommand() {
  const [command] = await user.texts(".command");
  assert.equal((await user.texts(".why pre")).join("\n"), runInShell(command));
}

async function sumsOf(thread) {
  const [heading, ...lines] = await page.$$eval("#detail tr", (rows) =>
    rows.map((row) => [...row.children].map((cell) => cell.textContent)),
  );
  const line = lines.find(([title]) => title.startsWith(thread));
  return Object.fromEntries(heading.map((state, i) => [state, line[i]]));
}

moduleTest("a click on any wait says what `why` says, and pins the chain", async () => {
  await user.view(CHAIN);
  await user.type("#time", "11.24\n");
  const tip = await user.hover("ui", 0.5);
  assert.match(tip, /why: waited for cache, which waited for loader, which slept on a timer/);
  await user.clickRow("ui", 0.5);
  assert.match(await user.text("#detail h2"), /^ui \(\d+\), 113\.\d ms from 11\.182040: .*loader/);
  assert.deepEqual(await user.titles("#pinned"), ["ui", "cache", "loader"]);
  const { width } = await user.box("#pinned");
  const gap = await user.pixels("#pinned", 0, 1.5 * ROW_HEIGHT, width, 1);
  assert.ok(
    gap.some((pixel) => pixel.join() === "179,64,26"),
    "an arrow crosses the gap",
  );
  assert.match(await user.text(".flame"), /^uicacheloader\[timer\]/);
  await assertPanelIsCommand();
  await user.drag("cache", 0.3, 0.9);
  assert.match(await user.text("#detail h2"), /^cache/);
  await assertPanelIsCommand();
});

moduleTest("a stall's occurrences are stepped through, and Back returns", async () => {
  await user.view(CHAIN);
  await user.press(LEAD);
  await user.address();
  const first = await user.text("#detail h2");
  const seen = new Set();
  for (let step = 0; step < 3; step++) {
    await (step ? user.keys("n") : user.press("#detail button", "Next"));
    await user.address();
    seen.add(await user.text(".occurrence"));
  }
  assert.deepEqual([...seen].sort(), ["1 of 3", "2 of 3", "3 of 3"]);
  assert.equal(await user.text("#detail h2"), first);
  await user.keys("n");
  await user.address();
  assert.notEqual(await user.text("#detail h2"), first);
  await page.evaluate(() => history.back());
  await until(page, (h2) => document.querySelector("#detail h2").textContent === h2, first);
});

pageTest("a stall pins the threads that its sentence names, on the ruler's clock", async () => {
  await user.view(MIXED);
  await user.press(LEAD, "priority inversion");
  assert.deepEqual((await user.titles("#pinned")).slice(0, 3), ["control", "logger", "planner"]);
  assert.match(await user.text("#detail h2"), /195\.7 ms from 32\.914206: priority inversion/);
  assert.match(await user.text("#ruler"), /32\.95 33\.00/);
  await assertPanelIsCommand();
  await user.press(LEAD, "taken by");
  assert.match(await user.text("#pinned"), /^audio\n(?=.*encode-)(?=.*indexer).*CPU 5/s);
  await user.press(LEAD, "backup had");
  assert.match(await user.text("#pinned"), /backup/);
  await user.press("#kills .entry", "out of memory, triggered by importer");
  assert.deepEqual(await user.titles("#pinned"), ["store", "importer"]);
});

pageTest("merged intervals keep their sums, and are not shown as one", async () => {
  await user.view(MIXED, "--intervals", "3000", "#find=audio");
  assert.match(await user.text("#caveats summary"), /under .* are merged.*only the leading stalls/);
  assert.match(await user.hover("audio", 0.7), /many short intervals, merged\n.*\nin all: running/);
  await user.type("#time", "32.265226,33.037153\n");
  const [{ running_ns }] = rowsOf(
    "threads",
    MIXED,
    "--name",
    "audio",
    "--time",
    "32.265226,33.037153",
  );
  const bound = parseFloat(/up to (.*) ms/.exec(await user.text("caption"))[1]);
  const error = Math.abs(parseFloat((await sumsOf("audio")).running) - running_ns / 1e6);
  assert.ok(error < Math.min(bound, 2), `${error} ms off`);
  await user.clickRow("audio", 0.9);
  assert.match(await user.text("#detail"), /answers only for the leading stalls.*whywait why/);
});

pageTest("a drag of a few microseconds gives a --time with the same sums", async () => {
  await user.view(INVERT, "#find=planner&from=700000000&to=700008000");
  await user.drag("planner", 0.2, 0.77);
  const command = (await user.texts(".command")).at(-1);
  assert.match(command, /^whywait threads .* --time \d+\.\d{9},\d+\.\d{9}$/);
  const [row] = JSON.parse(runInShell(`${command} --name planner --format json`)).rows;
  const [[state, shown]] = Object.entries(await sumsOf("planner")).slice(1);
  assert.equal(shown, `${(row[`${state}_ns`] / 1e3).toFixed(3)} us`);
});

pageTest("the header says what the page covers", async () => {
  await user.view(MIXED, "--start", "900ms", "--stop", "1.2s");
  assert.match(await user.text("#about"), /window of 300\.0 ms from 32\.\d+.* 374 switches/);
  assert.match(await user.text("#ruler"), /^3[23]\.\d+ /);
  await user.view(MIXED, "--name", "nosuch");
  assert.match(await user.text("#caveats"), /only --name nosuch/);
  assert.match(await user.text("#stalls"), /^No thread matches/);
  const tids = rowsOf("threads", MIXED, "--name", "audio", "--name", "db").map((row) => row.tid);
  await user.view(MIXED, "-t", tids.join(), "-C", "5");
  assert.match(await user.text("#about"), /1 of 16 CPUs · [12] of \d+ threads/);
  assert.match((await user.titles("#tracks")).join(), /CPUs,CPU 5,scenarios \(\d+\),audio/);
});

pageTest("loss is in the header, and its gaps are hatched", async () => {
  await user.view("tests/data/mixed-lost.data.xz", "#find=encode-1");
  assert.match(await user.text("#caveats summary"), /^250 events lost · \d+% of .* is inferred/);
  assert.match(await user.hover("encode-1", 0.12), /encode-1 \(539\): unknown/);
  const x = (await user.point("encode-1", 0.12))[0] - (await user.box("#tracks")).x;
  const line = await user.pixels("#tracks", x, 1.5 * ROW_HEIGHT, 12, 1);
  assert.equal(line.filter(([red]) => red < 200).length, 2);
});

pageTest("what is cut says how much more there is, and a link scrolls to its entry", async () => {
  await user.view(traces.writeManyStalls(40));
  await user.press("#stalls button", "20 more");
  assert.equal((await user.texts(LEAD)).length, 40);
  await user.press(LEAD, "vca");
  await user.address();
  await user.followOwnLink();
  assert.match(await user.text("[aria-current=true]"), /vca/);
  const [entry, list] = [await user.box("[aria-current=true]"), await user.box("#list")];
  assert.ok(entry.top >= list.top && entry.bottom <= list.bottom + 1);
  await user.keys("Escape");
  await user.type("#time", "1,41\n");
  assert.equal(await user.text("#detail .more"), "30 more");
});

pageTest("the tip has 16 frames, and the panel both whole stacks", async () => {
  await user.view(traces.writeDeepStack(20));
  assert.match(await user.text("#about"), /1 CPU · 2 threads · 2 switches/);
  assert.match(await user.hover("reader", 0.4), /level_15\n +4 more frames$/);
  await user.clickRow("reader", 0.4);
  const [own, wakers] = await user.texts(".stack");
  assert.equal(own.split("\n").length, 20);
  assert.equal(wakers, "hand_over\nmain");
  await assertPanelIsCommand();
});

moduleTest("markers lie above their thread, and can be clicked and found", async () => {
  await user.view(traces.writeApplication());
  assert.match(await user.text("#tracks"), /CPU 0\nfrequency\n.*markers of app\n\napp/s);
  assert.match(await user.hover("frequency", 0.3), /^800 MHz/);
  assert.match(await user.hover("frequency", 0.8), /^2400 MHz/);
  assert.match(await user.hover("markers", 0.5, "#tracks", 1), /^load icon\n50\.0 ms from 1\.035/);
  await user.clickRow("markers", 0.15);
  assert.match(await user.text("#detail h2"), /^app \(11\), 10\.0 ms from 1\.010000: ran/);
  await user.type("#search", "draw\n");
  assert.deepEqual((await user.titles("#tracks")).slice(1), ["markers of app", "app"]);
  assert.match(await user.text("#detail h2"), /60\.0 ms from 1\.030000.*waited for helper/);
  await assertPanelIsCommand();
});

moduleTest("frames lie above their thread, and a late one is explained", async () => {
  await user.view(traces.writeFrames());
  assert.match(
    await user.text("#tracks"),
    /async markers of app\nframes of app\nmarkers of app\napp/,
  );
  assert.match(await user.text(LEAD), /late frame/);
  assert.match(await user.hover("async markers", 0.5), /^scroll\n90\.0 ms/);
  assert.doesNotMatch(await user.hover("frames", 0.15), /late/);
  assert.match(await user.hover("frames", 0.5), /, late\n60\.0 ms from 1\.030000/);
  await user.clickRow("frames", 0.5);
  assert.match(await user.text("#detail h2"), /^app .*waited for decoder/);
  assert.doesNotMatch(await user.text("#detail"), /null/);
  await assertPanelIsCommand();
});

pageTest("a disk wait is put down to the disk's user, and a lone warning is shown", async () => {
  await user.view("tests/data/d-disk-stacks.data.xz");
  assert.match(await user.text("#caveats summary"), /kernel's symbols are not at hand/);
  await user.press(LEAD, "db");
  assert.match(await user.text("#detail h2"), /^db .*disk wait.*backup had/);
  assert.ok((await user.titles("#pinned")).includes("backup"));
});

moduleTest("a job's critical path is the first row", async () => {
  const options = ["tests/data/e-churn.data.xz", "--family", "304"];
  await user.view(...options);
  assert.equal((await user.titles("#tracks"))[0], "critical path");
  await user.keys("ArrowDown", "Home", "ArrowRight", "Enter");
  const step = rowsOf("path", ...options)[1];
  const start = (Math.floor(step.start_ns / 1e3) / 1e6).toFixed(6);
  assert.match(await user.text("#detail h2"), new RegExp(`\\(${step.tid}\\), .* from ${start}`));
});

pageTest("a name is only text, and reorders nothing", async () => {
  await user.view(traces.writeApplication("</script><b>\u202e"));
  await user.press(LEAD);
  await user.hover("</script><b>\\u202e", 0.5);
  for (const part of ["#list", "#detail", "#tip", "#tracks"]) {
    assert.match(await user.text(part), /<\/script><b>\\u202e/);
    assert.doesNotMatch(await user.text(part), /\u202e/);
  }
});

pageTest("threads are found, pinned and folded, and a link keeps that", async () => {
  await user.view(INVERT);
  await user.clickRow("CPUs", 0.5);
  assert.ok(!(await user.titles("#tracks")).includes("CPU 0"));
  await user.type("#search", "pl*r,logger (156)");
  assert.deepEqual((await user.titles("#tracks")).slice(1), ["planner", "logger"]);
  await user.clickRow("logger", -1);
  await user.clickRow("planner", -1);
  await user.press("#fold");
  await user.press("#theme");
  await user.address();
  await user.followOwnLink();
  assert.deepEqual(await user.titles("#pinned"), ["logger", "planner"]);
  assert.equal((await user.titles("#tracks")).length, 1);
  assert.equal(await page.evaluate(() => document.documentElement.className), "dark");
});

pageTest("the wheel zooms, and the tip follows a scroll", async () => {
  await user.view(MIXED);
  assert.match(await user.hover("CPU 1", 0.5), /^CPU 1:/);
  await page.keyboard.down("Shift");
  await page.mouse.wheel({ deltaY: 2 * ROW_HEIGHT });
  await page.keyboard.up("Shift");
  await until(page, () => document.querySelector("#tip").textContent.startsWith("CPU 3:"));
  await page.mouse.wheel({ deltaY: -400 });
  await until(page, () => /from=[1-9]/.test(location.hash));
  const { from, to } = await user.address();
  assert.ok(from > 5e8 && to < 1.5e9);
});

pageTest("the keys reach every interval, on any layout", async () => {
  await user.view(traces.writeApplication(), "#find=helper");
  await user.keys("ArrowDown", "ArrowDown", "Home");
  const states = [];
  for (let step = 0; step < 4; step++) {
    states.push(/: (\w+)/.exec(await user.text("#tip"))[1]);
    await user.keys("ArrowRight");
  }
  assert.deepEqual(states.slice(1), ["runnable", "running", "sleeping"]);
  await user.keys("ArrowLeft", "Enter");
  assert.match(await user.text("#detail h2"), /^helper \(12\), 40\.0 ms from 1\.040000/);
  const strike = (init) =>
    page.evaluate(
      (init) =>
        document.body.dispatchEvent(new KeyboardEvent("keydown", { ...init, bubbles: true })),
      init,
    );
  await strike({ key: "w", code: "KeyZ" }); // French
  await strike({ key: "ц", code: "KeyW" }); // Russian
  const zoomed = await user.address();
  assert.equal(zoomed.to - zoomed.from, 64e6);
  await user.keys("d");
  assert.equal((await user.address()).from - zoomed.from, 6.4e6);
  await strike({ key: "/", code: "Digit7", shiftKey: true }); // German
  assert.equal(await page.evaluate(() => document.activeElement.id), "search");
});

pageTest("a bad address or time is no error", async () => {
  await user.view(CHAIN, "#from=x&to=-1&thread=99999&why=5_1&pin=-1_1e9_%&cpus=77&theme=a%20b");
  for (const hash of ["thread=2&why=-9e15_9e15&scroll=1e15", "thread=1&range=0_1&find=[(*"]) {
    await page.evaluate((hash) => (location.hash = hash), hash);
    assert.equal((await user.address()).from, "0");
  }
  await user.type("#time", "99\n");
  assert.match(await page.$eval("#time", (box) => box.validationMessage), /Give a time from/);
});

pageTest("the selection has a light and a dark edge in both themes", async () => {
  for (const theme of ["light", "dark"]) {
    await user.view(INVERT, `#theme=${theme}&find=logger`);
    await user.drag("logger", 0.3, 0.6);
    const left = (await user.point("logger", 0.3))[0] - (await user.box("#tracks")).x;
    const greens = (await user.pixels("#tracks", left - 3, 30, 7, 1)).map((pixel) => pixel[1]);
    assert.ok(Math.max(...greens) - Math.min(...greens) > 200, `${theme}: ${greens}`);
  }
});

pageTest("at 200% zoom all can be reached, and the overview keeps a short spike", async () => {
  await resize(page, { width: 683, height: 340 });
  const spike = traces.writeTrace(({ run }) => {
    run(1, 0);
    for (let cpu = 0; cpu < 8; cpu++) run(3.1512, cpu, [`burst${cpu}`, 20 + cpu]);
    for (let cpu = 0; cpu < 8; cpu++) run(3.1545, cpu);
    run(5, 0, ["last", 30]);
  });
  await user.view(spike);
  const top = await user.pixels("#overview", LABEL_WIDTH, 12, 480, 1);
  assert.ok(top.some((pixel) => pixel.join() === "0,158,115"));
  await user.view(INVERT);
  await user.press(LEAD);
  assert.match(await user.text("#detail h2"), /priority inversion/);
  const [tracks, panel] = [await user.box("#tracks"), await user.box("#detail")];
  assert.ok(tracks.height >= 4 * ROW_HEIGHT && tracks.width > 600 && panel.height > 200);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await resize(page, LAPTOP);
});
