// Uses a page as a person does. It waits for what the page shows, and never for a length of time.
import { LABEL_WIDTH, ROW_HEIGHT } from "../../viewer/state.js";
import { open } from "./browser.js";
import { writePage } from "./traces.js";

export class Visitor {
  constructor(page) {
    this.page = page;
  }

  /** The last option may be an address, from its "#" on. */
  async view(trace, ...options) {
    const hash = options.at(-1)?.startsWith("#") ? options.pop() : "";
    await this.leave();
    await open(this.page, `file://${writePage(trace, ...options)}${hash}`);
  }

  /** Opens the present address afresh, as one who was sent it. */
  async followOwnLink() {
    const url = await this.page.evaluate(() => location.href);
    await this.leave();
    await open(this.page, url);
  }

  /** Firefox takes a late change of the old page's address for the end of the navigation. */
  async leave() {
    await this.address();
    await this.page.goto("about:blank");
  }

  /** Returns once the page has drawn all that it was told. */
  drawn() {
    return this.page.evaluate(async () => {
      await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
    });
  }

  async texts(selector) {
    await this.drawn();
    return this.page.evaluate(
      (css) => [...document.querySelectorAll(css)].map((found) => found.textContent),
      selector,
    );
  }

  async text(selector) {
    return (await this.texts(selector)).join("");
  }

  /** The titles of the rows that "#pinned" or "#tracks" shows. */
  async titles(pane) {
    return (await this.text(pane)).split("\n").filter(Boolean);
  }

  /** The address's fields. A timer that is set later than the page's own also fires later. */
  async address() {
    await this.drawn();
    const hash = await this.page.evaluate(
      () => new Promise((done) => setTimeout(() => done(location.hash), 101)),
    );
    return Object.fromEntries(new URLSearchParams(hash.slice(1)));
  }

  box(selector) {
    return this.page.evaluate(
      (css) => document.querySelector(css).getBoundingClientRect().toJSON(),
      selector,
    );
  }

  /** Where the row of that title is, at a fraction of the time shown; below 0 is on the title. */
  async point(title, fraction, pane = "#tracks", rowsBelow = 0) {
    const isTitled = (line) => line === title || line.startsWith(`${title} of `);
    const row = (await this.text(pane)).split("\n").findIndex(isTitled);
    if (row < 0) throw new Error(`${pane} does not show ${title}`);
    const { x, y, width } = await this.box(pane);
    const across = fraction < 0 ? -100 : (width - LABEL_WIDTH) * fraction;
    return [x + LABEL_WIDTH + across, y + (row + rowsBelow + 0.5) * ROW_HEIGHT].map(Math.round);
  }

  async clickRow(...place) {
    await this.page.mouse.click(...(await this.point(...place)));
  }

  /** Returns the tip. */
  async hover(...place) {
    await this.page.mouse.move(...(await this.point(...place)));
    return this.text("#tip");
  }

  async drag(title, from, to) {
    await this.hover(title, from);
    await this.page.mouse.down();
    await this.hover(title, to);
    await this.page.mouse.up();
  }

  /** Clicks the first of these elements that has these words. */
  async press(selector, words = "") {
    const index = (await this.texts(selector)).findIndex((text) => text.includes(words));
    if (index < 0) throw new Error(`no ${selector} says ${words}`);
    await (await this.page.$$(selector))[index].click();
  }

  async keys(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** Replaces a text box's words. */
  async type(selector, words) {
    await this.page.evaluate((css) => {
      document.querySelector(css).focus();
      document.querySelector(css).select();
    }, selector);
    await this.page.keyboard.type(words);
  }

  /** The red, green and blue of each pixel in a part of a canvas. */
  async pixels(canvas, ...area) {
    await this.drawn();
    const bytes = await this.page.evaluate(
      (css, area) => [
        ...document
          .querySelector(css)
          .getContext("2d")
          .getImageData(...area).data,
      ],
      canvas,
      area,
    );
    return Array.from({ length: bytes.length / 4 }, (_, i) => bytes.slice(4 * i, 4 * i + 3));
  }
}
