// Opens pages in Debian's Chromium, for the tests and the benchmark.
import { chromium } from "playwright-core";

export function launch() {
  return chromium.launch({ executablePath: "/usr/bin/chromium" });
}

/** Returns once the first frame is drawn. `page.problems` gathers errors and network requests. */
export async function open(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, ...options });
  page.problems = [];
  page.on("pageerror", (error) => page.problems.push(error.message));
  page.on(
    "request",
    (request) => request.url().startsWith("file:") || page.problems.push(request.url()),
  );
  await page.goto(url);
  await page.waitForFunction(() => performance.getEntriesByName("frame").length);
  return page;
}
