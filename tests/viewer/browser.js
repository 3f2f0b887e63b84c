// Opens pages in Debian's browsers, for the tests and the benchmark.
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

/** Returns once the first frame is drawn. */
export async function open(page, url) {
  await page.goto(url);
  const ended = await page.waitForFunction(
    () =>
      performance.getEntriesByName("frame").length ||
      /cannot be shown/.test(document.querySelector("h1").textContent),
    { polling: 20 },
  );
  await ended.dispose();
}
