// One page for a file's tests, in the browser that WHYWAIT_BROWSER names.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { launch, newPage } from "./browser.js";
import { lacksModule } from "./traces.js";
import { Visitor } from "./visitor.js";

export let browser, page, user;

before(async () => {
  browser = await launch(process.env.WHYWAIT_BROWSER);
  page = await newPage(browser);
  user = new Visitor(page);
});
after(() => browser.close());

/** A test in which the page must have no script error and ask for nothing from a network. */
export function pageTest(name, body, options = {}) {
  test(name, options, async () => {
    await body();
    assert.deepEqual(page.problems.splice(0), []);
  });
}

/** The same, for a test that needs the page's WebAssembly. */
export const moduleTest = (name, body) => pageTest(name, body, { skip: lacksModule });
