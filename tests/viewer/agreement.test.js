// The list, the panel and the command say the same, in the browser that WHYWAIT_BROWSER names.
import assert from "node:assert/strict";
import { sayDuration } from "../../viewer/format.js";
import { moduleTest, page, pageTest, user } from "./session.js";
import { CHAIN, MIXED, rowsOf, whywait } from "./traces.js";

const field = (name) => `tests/data/field/${name}.data.xz`;
const PHONE = "tests/data/phone.txt";
const HEADING = "#detail h2";

/** Clicks each row of the list, and returns what it and its panel say. */
function readEveryRow() {
  return page.evaluate(() => {
    const textOf = (css, within = document) => within.querySelector(css)?.textContent;
    for (let more; (more = document.querySelector("#stalls .more button"));) more.click();
    return [...document.querySelectorAll("#stalls .entry")].map((entry) => {
      entry.click();
      return {
        length: textOf("time", entry),
        said: textOf("span", entry),
        isMarked: entry.getAttribute("aria-current") === "true",
        heading: textOf("#detail h2"),
        occurrence: textOf("#detail .occurrence"),
      };
    });
  });
}

function countIn(sentence) {
  const [, ...counts] =
    /; ([\d,]+) (?:times|waits of|calls of)|^([\d,]+) late frames/.exec(sentence) ?? [];
  return Number((counts.find(Boolean) ?? "1").replaceAll(",", ""));
}

async function assertRowsAgree(trace, ...options) {
  await user.view(trace, ...options);
  const printed = rowsOf("stalls", trace, "--limit", "0").filter(({ kind }) => kind !== "request");
  const listed = await readEveryRow();
  assert.ok(listed.length);
  assert.equal(listed.length, printed.length);
  for (const { length, said, isMarked, heading, occurrence } of listed) {
    const [, tid, extent, sum, sentence] =
      /^.*? \((\d+)\), (.*?) from [\d.]+(?:; (.*?) in all)?: (.*)$/.exec(heading) ?? [];
    assert.ok(said.endsWith(sentence) && isMarked, `${said}\n${heading}`);
    assert.equal(sum ?? extent, length, heading);
    const index = printed.findIndex((row) => `${row.tid}` === tid && row.sentence === sentence);
    assert.ok(index >= 0, `the command does not say ${heading}`);
    const [row] = printed.splice(index, 1);
    if (sum) assert.ok(whywait("why", trace, "--tid", tid).includes(`${sum} in all: ${sentence}`));
    else assert.equal(sayDuration(row.ns), length, heading);
    const count = /[\d,]+$/.exec(occurrence ?? "1")[0].replaceAll(",", "");
    assert.equal(Number(count), countIn(sentence), `${occurrence}: ${heading}`);
  }
}

for (const trace of [MIXED, field("loaded-outbound"), field("kernel-reclaim")])
  moduleTest(`every row of ${trace} is its panel's and the command's`, () =>
    assertRowsAgree(trace),
  );

pageTest("so is every row of a merged page", () => assertRowsAgree(CHAIN, "--intervals", "100"));

moduleTest("Next goes round the late frames that a row counts", async () => {
  await assertRowsAgree(PHONE);
  await user.press("#stalls .entry", "3 late frames");
  const headings = new Set();
  for (let step = 0; step < 3; step++) {
    await user.press("#detail button", "Next");
    headings.add(await user.text(HEADING));
  }
  assert.equal(headings.size, 3);
  for (const heading of headings) assert.match(heading, /late frames? of com.example, due in/);
});

moduleTest("a spin is explained by its tip and by a click, though the thread ran", async () => {
  await assertRowsAgree(field("kernel-mutex-spin"));
  await user.press("#stalls .entry", "spun");
  const heading = await user.text(HEADING);
  await user.keys("Escape");
  await user.type("#search", "seeker");
  assert.match(await user.hover("seeker", 0.5), /running.*\nwhy \(a wait of 33.3 ms\): spun in/s);
  await user.clickRow("seeker", 0.5);
  assert.equal(await user.text(HEADING), heading);
});

pageTest("a recorded command opens on its path where the command leads with that", async () => {
  const trace = "tests/data/d-disk.data.xz";
  await user.view(trace, "--args");
  const shown = `${await user.text(HEADING)}\n\n${await user.text(".why pre")}`;
  assert.match(shown, /Its critical path/);
  assert.ok(whywait(trace).startsWith(shown), shown);
  await user.view(MIXED);
  assert.equal(await user.text(HEADING), "");
  await user.press("#path-entry");
  assert.match(await user.text(HEADING), /^mixed.sh .* Its critical path/);
});

pageTest("a step's tip and panel have its row of `path`", async () => {
  const trace = field("xargs");
  await user.view(trace);
  assert.match(await user.text(HEADING), /Its critical path/);
  assert.doesNotMatch(await user.text("#detail"), /-P3/, "command lines are left out");
  await user.press("#detail button", "Longest step");
  const [step] = rowsOf("path", trace, "--limit", "1");
  const facts = [
    step.sentence,
    `running ${sayDuration(step.running_ns)}, CPU queue ${sayDuration(step.queued_ns)}`,
    `a gain may stop at ${sayDuration(step.slack_ns)}: ` +
      `the next-longest branch is ${step.next_name} (${step.next_pid})`,
  ];
  assert.ok((await user.text(HEADING)).endsWith(`: ${facts.join("; ")}`));
  assert.ok((await user.hover("critical path", 0.4)).endsWith(facts.join("\n")));
});
