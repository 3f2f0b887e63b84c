// From the list of services to a request and its code, in the browser that WHYWAIT_BROWSER names.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { deflateSync, inflateSync } from "node:zlib";
import { sayDuration } from "../../viewer/format.js";
import { LABEL_WIDTH } from "../../viewer/state.js";
import { open, until } from "./browser.js";
import { moduleTest, page, pageTest, user } from "./session.js";
import { partOf, rowsOf, whywait, writePage } from "./traces.js";

const field = (name) => `tests/data/field/${name}.data.xz`;
const WORKERS = field("loaded-few-workers");
const ENTRY = "#endpoints .entry";
const STEP = ".waterfall button";

const shownRequest = async () => Number(/request (\d+),/.exec(await user.text("#detail h2"))?.[1]);

/** The command under the panel's text prints that text. */
async function assertSameAsCommand() {
  const [, ...words] = (await user.text("#detail .command")).split(" ");
  assert.ok(words.includes("--request"));
  assert.equal(await user.text("#detail .why"), whywait(...words));
}

/** Clicks the top of the chart, above the time at which that row's request arrived. */
async function clickTail(trace, { start_ns }) {
  const info = JSON.parse(whywait("info", trace, "--format", "json"));
  const { x, y } = await user.box("#latency");
  const width = (await user.box("#tracks")).width - LABEL_WIDTH;
  const fraction = (start_ns - info.start_ns) / (info.end_ns - info.start_ns);
  await page.mouse.click(x + LABEL_WIDTH + Math.round(fraction * width), y + 7);
}

async function tabTo(selector, words, key = "Tab") {
  const isThere = (css, words) =>
    document.activeElement.matches(css) && document.activeElement.textContent.includes(words);
  for (let presses = 0; !(await page.evaluate(isThere, selector, words)); presses++) {
    assert.ok(presses < 30, `${key} does not reach ${words}`);
    await user.keys(key);
  }
}

// The healthy recording has no interpreter's frames, so its step leads to a native function.
for (const [name, service, code, step, waited] of [
  [
    "loaded-few-workers",
    "nginx :20137 GET /balance/*",
    "export_statement /tmp/app/site_app.py:7",
    "gunicorn: waited in export_statement",
    "export_statement",
  ],
  [
    "loaded-loop-blocked",
    "pricing :20136 GET /health",
    "fetch_exchange_rates /tmp/app/pricing.py:5",
    "pricing: waited in fetch_exchange_rates",
    "fetch_exchange_rates",
  ],
  [
    "loaded-outbound",
    "nginx :20136 GET /confirm",
    "notify_warehouse /tmp/app/index.php:6",
    "php-fpm8.2: slept",
    "notify_warehouse",
  ],
  [
    "loaded-python-lock",
    "gunicorn :20140 GET /price/*",
    "reload_prices /tmp/app/site_app.py:7",
    "gunicorn :20140",
    "reload_prices",
  ],
  ["loaded-healthy-stack", "gunicorn :20133", "", "gunicorn :20133", "PQgetResult"],
])
  moduleTest(`from the list to the function in ${name}, by keyboard and by mouse`, async () => {
    const trace = field(name);
    const isService = (row) => `${row.process} :${row.port} ${row.label ?? ""}`.trim() === service;
    const slowest = rowsOf("requests", trace, "--each", "-n", "100").find(isService);
    const assertRequest = async () => {
      assert.equal(await shownRequest(), slowest.request);
      assert.equal(await user.text(".request-code code"), code);
      assert.ok((await user.titles("#pinned")).includes(slowest.name));
    };
    const assertWait = async () => {
      assert.match(await user.text("#detail .why"), new RegExp(waited));
      assert.match(await user.text("#detail .command"), /--tid/);
    };
    await user.view(trace);
    await user.keys("/");
    await tabTo(ENTRY, service);
    await user.keys("Enter", "Enter");
    await assertRequest();
    await assertSameAsCommand();
    await user.keys("Enter");
    await tabTo(STEP, step);
    await user.keys("Enter");
    await assertWait();

    await user.press(ENTRY, service);
    await clickTail(trace, slowest);
    await assertRequest();
    await user.press(STEP, step);
    await assertWait();
  });

pageTest("the list says what `requests` says, and the page opens on the worst", async () => {
  await user.view(WORKERS);
  const rows = rowsOf("requests", WORKERS);
  assert.equal(await user.text("#detail h2"), `nginx :20137 ${rows[0].label}; ${rows[0].sentence}`);
  assert.equal(await user.text(`${ENTRY}[aria-current=true] b`), "nginx :20137 GET /balance/*");
  await user.press("#endpoints .more button");
  const entries = await user.texts(ENTRY);
  assert.equal(entries.length, rows.length);
  rows.forEach(({ process, port, label, count, p50_ns, p99_ns, slow_count, sentence }, i) => {
    assert.ok(entries[i].startsWith(`${process} :${port}${label ? ` ${label}` : ""}${count}`));
    assert.ok(entries[i].includes(`p99 ${sayDuration(p99_ns)}`), entries[i]);
    assert.equal(entries[i].includes(`p50 ${sayDuration(p50_ns)}`), slow_count > 0);
    assert.equal(entries[i].endsWith(sentence), slow_count > 0);
  });
});

moduleTest("the waterfall shows in which tier the request was queued", async () => {
  await user.press("#detail button", "slowest");
  const [proxy, application] = await user.texts(STEP);
  assert.equal(proxy, "nginx :20137 GET /balance/*queued 1.3 ms, served 355.2 ms");
  assert.equal(application, "gunicorn :20136 GET /balance/*queued 353.9 ms, served 1.1 ms");
  const queued = await user.box(`${STEP}:nth-of-type(2) .queued`);
  assert.ok(queued.width > 0.98 * (await user.box(`${STEP} .bar`)).width);
  assert.match((await user.texts(STEP)).at(-1), /^pdfservice: slept on a timer .*the cause$/);
});

moduleTest("the arrows go by latency; Back, a link and Escape keep to the selection", async () => {
  const order = rowsOf("requests", WORKERS, "--each", "--port", "20137", "-n", "40")
    .filter(({ label }) => label === "GET /balance/*")
    .map(({ request }) => request);
  assert.equal((await user.address()).request, `${order[0]}`);
  await user.keys("ArrowUp", "ArrowDown");
  assert.equal((await user.address()).request, `${order[1]}`);
  await assertSameAsCommand();
  await page.evaluate(() => history.back());
  await until(
    page,
    (n) => document.querySelector("#detail h2").textContent.includes(n),
    `request ${order[0]},`,
  );
  await user.followOwnLink();
  assert.equal(await shownRequest(), order[0]);
  await user.keys("Escape");
  assert.equal((await user.address()).endpoint, undefined);
  assert.match(await user.text("#latency"), /^All services/);
});

pageTest("the search finds a label, and Enter chooses it", async () => {
  await user.type("#search", "/pdf");
  assert.deepEqual(await user.texts(`${ENTRY} b`), ["pdfservice :20135 GET /pdf/*"]);
  await user.keys("Enter");
  assert.equal(await user.text("#detail h2 b"), "pdfservice :20135 GET /pdf/*");
});

pageTest("a merged page explains the slowest requests, with the page's options", async () => {
  await user.view(WORKERS, "--intervals", "1000", "--min", "50ms", "--port", "20136");
  assert.ok((await user.texts(`${ENTRY} b`)).every((name) => name.startsWith("gunicorn :20136")));
  await user.keys("Enter");
  await assertSameAsCommand();
  await user.keys("ArrowDown", "ArrowDown", "ArrowDown");
  assert.match(await user.text("#detail"), /This command explains it.*--request/);
});

moduleTest("a label stays text", async () => {
  const [label, markup] = ["GET /balance/*", "<hr id=x>\x1b[1m\f"];
  const path = writePage(WORKERS);
  let html = readFileSync(path, "latin1");
  for (const [part, text] of [
    ["facts", JSON.stringify(markup).slice(1, -1)],
    ["image", markup],
  ]) {
    const packed = partOf(path, part);
    const plain = inflateSync(Buffer.from(packed, "base64")).toString("latin1");
    const changed = Buffer.from(plain.replaceAll(label, text), "latin1");
    html = html.replace(packed, deflateSync(changed).toString("base64"));
  }
  writeFileSync(path, html, "latin1");
  await user.leave();
  await open(page, `file://${path}`);
  await user.keys("Enter");
  for (const place of [ENTRY, "#latency", "#detail h2", STEP, "#detail .why"])
    assert.ok((await user.text(place)).includes("<hr id=x>\\x1b[1m"), place);
  assert.deepEqual(await user.texts("hr"), []);
});
