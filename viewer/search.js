// What the search box matches: a list, with commas between, of words, globs, ids and "name (tid)".

/**
 * @typedef {object} Search
 * @property {Set<string>} ids tids and pids
 * @property {(tid: string) => boolean} hasTid among the ids, or from "name (tid)"
 * @property {(text: string) => boolean} matches
 * @property {(number: number) => boolean} matchesText for one of the facts' texts
 */

/** A pattern for a part of a text or, for a glob, for the whole. @param {string} term */
function patternOf(term) {
  const literal = (/** @type {string} */ text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  if (/^cpu ?\d+$/i.test(term)) return `^cpu ?${term.slice(3).trim()}$`;
  if (!/[*?]|\[.+\]/.test(term)) return literal(term);
  const pieces = term.split("*").map((piece) =>
    piece.replace(/\[(!?)((?:[a-z]-[a-z]|\d-\d|\w)+)\]|./gi, (whole, not, set) => {
      if (set) return `[${not && "^"}${set.replace(/(.)-(.)/g, orderRange)}]`;
      return whole === "?" ? "." : literal(whole);
    }),
  );
  // A piece between two stars takes its first match for good, so no glob can be slow.
  const last = pieces.length > 1 ? `.*${pieces.pop()}` : "";
  const middle = pieces.slice(1).map((piece) => `(?:(?!${piece}).)*${piece}`);
  return `${literal(term)}|^${pieces[0]}${middle.join("")}${last}$`;
}

/** @param {string} range @param {string} from @param {string} to */
function orderRange(range, from, to) {
  return from <= to ? range : `${to}-${from}`;
}

/**
 * @param {string} query
 * @param {string[]} texts
 * @returns {?Search} null if the query is empty
 */
export function parseSearch(query, texts) {
  const terms = query.split(",").flatMap((term) => term.trim() || []);
  if (!terms.length) return null;
  const tidOf = (/** @type {string} */ term) => /\((\d+)\)$/.exec(term)?.[1];
  const isId = (/** @type {string} */ term) => /^\d+$/.test(term);
  const words = terms.filter((term) => !isId(term) && !tidOf(term));
  const pattern = new RegExp(words.map(patternOf).join("|"), "is");
  const matches = (/** @type {string} */ text) => words.length > 0 && pattern.test(text);
  const [MATCH, NO_MATCH] = [1, 2];
  const known = new Uint8Array(texts.length + 1).fill(NO_MATCH, 0, 1);
  if (!words.length) known.fill(NO_MATCH);
  const tids = terms.flatMap((term) => (isId(term) ? term : (tidOf(term) ?? [])));
  // Numbers are far quicker to look up than texts, but too coarse for the largest tids.
  const roughTids = new Set(tids.map(Number));
  return {
    ids: new Set(terms.filter(isId)),
    hasTid: (tid) => roughTids.size > 0 && roughTids.has(Number(tid)) && tids.includes(tid),
    matches,
    matchesText: (number) =>
      (known[number] ||= matches(texts[number - 1]) ? MATCH : NO_MATCH) === MATCH,
  };
}
