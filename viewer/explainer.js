// Asks `why`: the command's own C code, as WebAssembly. A page without that module has prepared
// answers instead. src/report/view/answer.c writes both.

/**
 * @typedef {{start: number, end: number}} Extent
 * @typedef {Extent & {thread: number, request?: number}} Question
 * @typedef {{function: string, file: ?string, line: number}} StackFrame
 * @typedef {Record<"call" | "object" | "code" | "span", ?string>} WaitTexts
 *
 * @typedef {object} Answer It is written as `folded`, `text` and JSON, with form feeds between.
 * @property {string} folded what `why --format folded` prints, or its longest lines
 * @property {string} text what `why` prints, with a terminal's escapes for emphasis
 * @property {Question} [asked] what `why` was asked: the question or, for a late frame or a start-up,
 *   its main stage. A request has none.
 * @property {"whole" | "worst" | "sum"} scope the sentence is about all that was chosen, about the
 *   worst stall in it, or about many short waits in it
 * @property {number} ns the length of that
 * @property {string} sentence
 * @property {Extent & WaitTexts & Record<"stack" | "wakerStack", StackFrame[]>} [wait] the worst
 * @property {{thread: number, cpu: number, parts: Extent[]}} cause who did it, and when
 * @property {{time: number, from: number, to: number}[]} wakes
 * @property {number[]} pinned the chain's threads, and those that the sentence names
 * @property {Extent[]} occurrences the stalls or frames that the list counts with this one; perhaps
 *   only some
 * @property {number} occurrenceCount
 * @property {import("./waterfall.js").Waterfall} [waterfall] for a request
 *
 * @typedef {object} Explainer Its functions throw if the module fails.
 * @property {Uint8Array} tracks see intervals.js
 * @property {(question: Question) => ?Answer} answer null if none was prepared
 * @property {(thread: number, time: number) => ?(Extent & {sentence: string})} waitAt the whole
 *   wait around that time, which may be an event loop's call or one in which the thread ran
 */

const decoder = new TextDecoder();

/** @param {string} written @returns {Answer} */
function parseAnswer(written) {
  const [folded, text, json] = written.split("\f");
  return { folded, text, ...JSON.parse(json) };
}

/** @param {Uint8Array[]} pieces */
function joinBytes(pieces) {
  const all = new Uint8Array(pieces.reduce((size, piece) => size + piece.length, 0));
  pieces.reduce((at, piece) => (all.set(piece, at), at + piece.length), 0);
  return all;
}

/**
 * @param {BufferSource} code viewer/wasm/exports.c, compiled
 * @param {Uint8Array} image the timeline
 * @param {{shortest: number, everyWait: boolean}} rule what counts as a stall
 * @returns {Promise<Explainer>}
 */
export async function startModule(code, image, rule) {
  /** @type {Uint8Array[]} */
  const output = [];
  const NOT_SUPPORTED = 58;
  // All that the module can do to the world outside is write to `output`.
  const system = {
    fd_close: () => NOT_SUPPORTED,
    fd_fdstat_get: () => NOT_SUPPORTED,
    fd_seek: () => NOT_SUPPORTED,
    /** @type {(fd: number, vectors: number, count: number, result: number) => number} */
    fd_write(_, vectors, count, result) {
      const words = new Uint32Array(memory.buffer, vectors >>> 0, 2 * count);
      let written = 0;
      for (let i = 0; i < words.length; i += 2) {
        output.push(new Uint8Array(memory.buffer, words[i], words[i + 1]).slice());
        written += words[i + 1];
      }
      new DataView(memory.buffer).setUint32(result >>> 0, written, true);
      return 0;
    },
  };
  const { instance } = await WebAssembly.instantiate(code, { wasi_snapshot_preview1: system });
  const memory = /** @type {WebAssembly.Memory} */ (instance.exports.memory);
  const exported = /** @type {Record<string, (...numbers: number[]) => number>} */ (
    instance.exports
  );

  /** Returns what the function wrote. @param {string} name @param {...number} numbers */
  function call(name, ...numbers) {
    output.length = 0;
    const succeeded = exported[name](...numbers);
    const written = joinBytes(output.splice(0));
    if (!succeeded) throw new Error(decoder.decode(written).split("\v").pop());
    return written;
  }

  exported._initialize();
  const address = exported.allocate(image.length) >>> 0;
  if (!address) throw new Error("the trace is too large for the memory");
  new Uint8Array(memory.buffer).set(image, address);
  return {
    tracks: call("load", address, image.length, rule.shortest, Number(rule.everyWait)),
    answer({ thread, start, end, request }) {
      const written = request
        ? call("answer_request", request)
        : call("answer", thread, start, end);
      return parseAnswer(decoder.decode(written));
    },
    waitAt: (thread, time) => JSON.parse(decoder.decode(call("wait_at", thread, time))),
  };
}

/**
 * @param {Uint8Array} tracks
 * @param {Uint8Array} answers each is "thread,start,end[,request]" and its answer, both ended by "\v"
 * @returns {Explainer}
 */
export function usePrepared(tracks, answers) {
  const prepared = [...decoder.decode(answers).matchAll(/([^\v]*)\v([^\v]*)\v/g)].map((match) => {
    const [thread, start, end, request] = match[1].split(",").map(Number);
    return { thread, start, end, request, answer: parseAnswer(match[2]) };
  });
  return {
    tracks,
    answer: (question) => prepared.find((one) => isSameQuestion(one, question))?.answer ?? null,
    waitAt(thread, time) {
      const found = prepared.find(
        (one) => !one.request && one.thread === thread && one.start <= time && time < one.end,
      );
      const isOneWait =
        found && found.answer.wait?.start === found.start && found.answer.wait.end === found.end;
      return isOneWait
        ? { start: found.start, end: found.end, sentence: found.answer.sentence }
        : null;
    },
  };
}

/** @param {Question} a @param {Question} b */
export function isSameQuestion(a, b) {
  return a.thread === b.thread && a.start === b.start && a.end === b.end && a.request === b.request;
}
