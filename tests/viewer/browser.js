// Opens pages in Debian's browsers, for the tests and the benchmark.
import { setTimeout } from "node:timers/promises";
import puppeteer from "puppeteer-core";

const BROWSERS = {
  chromium: { browser: "chrome", executablePath: "/usr/bin/chromium", args: ["--no-sandbox"] },
  firefox: { browser: "firefox", executablePath: "/usr/bin/firefox-esr" },
};
export const LAPTOP = { width: 1400, height: 900 };
/** Only a fault takes this long, however loaded the machine is. */
export const PATIENCE = 120_000;

export function launch(name = "chromium") {
  return puppeteer.launch({ ...BROWSERS[name], defaultViewport: LAPTOP, timeout: PATIENCE });
}

/** `page.problems` gathers script errors and network requests. */
export async function newPage(browser) {
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE);
  page.problems = [];
  page.on("pageerror", (error) => page.problems.push(error.message));
  page.on(
    "request",
    (request) => /^(file|about|data):/.test(request.url()) || page.problems.push(request.url()),
  );
  return page;
}

/** Like Puppeteer's `waitForFunction`, whose eval the page's security policy blocks in Firefox 140. */
export async function until(page, condition, ...values) {
  const deadline = Date.now() + PATIENCE;
  while (!(await page.evaluate(condition, ...values))) {
    if (Date.now() > deadline) throw new Error(`never came true: ${condition}`);
    await setTimeout(20);
  }
}

/** Firefox 140 resizes, but lacks the command with which Puppeteer also sets the orientation. */
export async function resize(page, size) {
  await page.setViewport(size).catch((error) => {
    if (!error.message.includes("setScreenOrientationOverride")) throw error;
  });
  await until(page, (width) => innerWidth === width, size.width);
}

/** Returns once the first frame is drawn. */
export async function open(page, url) {
  await page.goto(url);
  await until(
    page,
    () =>
      performance.getEntriesByName("frame").length ||
      /cannot be shown/.test(document.querySelector("h1").textContent),
  );
}
