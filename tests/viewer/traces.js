// The command, and the traces that the page's tests write for it.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { resolve } from "node:path";

export const BUILD = resolve(process.env.WHYWAIT_BUILD ?? "build");
const folder = mkdtempSync(`${tmpdir()}/whywait-`);
process.on("exit", () => rmSync(folder, { recursive: true }));
let files = 0;

export function whywait(...words) {
  return execFileSync(`${BUILD}/whywait`, words, {
    stdio: "pipe",
    encoding: "utf8",
    timeout: 120_000,
  });
}

export function rowsOf(...words) {
  return JSON.parse(whywait(...words, "--format", "json")).rows;
}

/** Returns the page's path. */
export function writePage(trace, ...options) {
  const path = `${folder}/${files++}.html`;
  whywait("view", trace, "-o", path, ...options);
  return path;
}

/** The base64 of one of a page's parts, if it has that. */
export function partOf(page, name) {
  return readFileSync(page, "latin1").match(`id="${name}-part"[^>]*>([^<]*)`)?.[1];
}

export const CHAIN = "tests/data/a-chain.data.xz";
export const MIXED = "tests/data/mixed-zstd.data";
/** Why the tests of the module cannot run, or false. */
export const lacksModule = !partOf(writePage(CHAIN), "module") && "built without WebAssembly";

/** `write` gets functions that each add a line of ftrace's text. Times are in seconds. */
export function writeTrace(write) {
  const lines = ["# tracer: nop"];
  const running = [];
  const idle = ["swapper", 0];
  const event = (time, cpu, text) => {
    const [name, tid] = running[cpu] ?? idle;
    lines.push(`${name}-${tid} [${`${cpu}`.padStart(3, "0")}] d..2 ${time.toFixed(6)}: ${text}`);
  };
  write({
    event,
    run(time, cpu, next = idle, state = "S") {
      const [name, tid] = running[cpu] ?? idle;
      const from = `prev_comm=${name} prev_pid=${tid} prev_prio=120 prev_state=${tid ? state : "R"}`;
      const to = `next_comm=${next[0]} next_pid=${next[1]} next_prio=120`;
      event(time, cpu, `sched_switch: ${from} ==> ${to}`);
      running[cpu] = next;
    },
    wake(time, cpu, [name, tid]) {
      event(time, cpu, `sched_waking: comm=${name} pid=${tid} prio=120 target_cpu=00${cpu}`);
    },
  });
  const path = `${folder}/${files++} it's.txt`;
  writeFileSync(path, `${lines.join("\n")}\n`);
  return path;
}

/** An application whose second "draw" waits 40 ms for a thread of that name. */
export function writeApplication(helperName = "helper") {
  const app = ["app", 11];
  const helper = [helperName, 12];
  return writeTrace(({ event, run, wake }) => {
    const mark = (time, text) => event(time, 0, `tracing_mark_write: ${text}`);
    event(1, 0, "cpu_frequency: state=800000 cpu_id=0");
    run(1, 0, app);
    mark(1.01, "B|11|draw");
    mark(1.02, "E|11");
    mark(1.03, "B|11|draw");
    mark(1.035, "B|11|load icon");
    wake(1.039, 0, helper);
    run(1.04, 0, helper, "D");
    event(1.06, 0, "cpu_frequency: state=2400000 cpu_id=0");
    wake(1.079, 0, app);
    run(1.08, 0, app);
    mark(1.085, "E|11");
    mark(1.09, "E|11");
    run(1.1, 0);
  });
}

/** An application whose second frame waits 40 ms for a thread, inside an async marker. */
export function writeFrames() {
  const [app, decoder] = [
    ["app", 11],
    ["decoder", 12],
  ];
  return writeTrace(({ event, run, wake }) => {
    const mark = (time, text) => event(time, 0, `tracing_mark_write: ${text}`);
    run(1, 0, app);
    mark(1.005, "S|11|scroll|1");
    mark(1.01, "B|11|Choreographer#doFrame");
    mark(1.02, "E|11");
    mark(1.03, "B|11|Choreographer#doFrame");
    wake(1.039, 0, decoder);
    run(1.04, 0, decoder);
    wake(1.079, 0, app);
    run(1.08, 0, app);
    mark(1.09, "E|11");
    mark(1.095, "F|11|scroll|1");
    run(1.1, 0);
  });
}

/** perf's text of one wait with a stack of that many frames, and with its waker's stack. */
export function writeDeepStack(depth) {
  const frames = (names) =>
    names
      .map((name, i) => `\t${(0x401000 + 64 * i).toString(16)} ${name}+0x10 (/bin/app)\n`)
      .join("");
  const waiting = Array.from({ length: depth }, (_, level) => `level_${level}`);
  const path = `${folder}/${files++}.txt`;
  writeFileSync(
    path,
    `reader 11 [000] 1.0: sched:sched_switch: reader:11 [120] D ==> writer:12 [120]\n` +
      `${frames(waiting)}\n` +
      "writer 12 [000] 1.4: sched:sched_waking: comm=reader pid=11 prio=120 target_cpu=000\n" +
      `${frames(["hand_over", "main"])}\n` +
      "writer 12 [000] 1.5: sched:sched_switch: writer:12 [120] S ==> reader:11 [120]\n",
  );
  return path;
}

/** Each of `count` threads in turn blocks, a little longer each time, for a thread of its own. */
export function writeManyStalls(count) {
  const word = (i) => String.fromCharCode(97 + (i % 26), 97 + Math.floor(i / 26));
  return writeTrace(({ run, wake }) => {
    for (let i = 0; i < count; i++) {
      const [victim, culprit] = [0, 1].map((j) => [`${["v", "c"][j]}${word(i)}`, 100 + 2 * i + j]);
      run(1 + i, 0, victim);
      run(1.001 + i, 0, culprit, "D");
      wake(1.1 + i * 1.0002, 0, victim);
      run(1.101 + i * 1.0002, 0, victim, "X");
      run(1.102 + i * 1.0002, 0, undefined, "X");
    }
  });
}
