// The requests of each service and label, as src/report/view/view_requests.c wrote them.

/**
 * @typedef {object} Endpoint a service and a label. The page numbers them from 1, worst first.
 * @property {string} name
 * @property {number} label one of the facts' texts
 * @property {string} sentence empty for a healthy one
 * @property {number} count of the finished requests
 * @property {number} openCount
 * @property {number} slowCount
 * @property {number} [p50]
 * @property {number} [p99]
 * @property {number} slowest the number of the slowest request that it worked on, or 0
 *
 * @typedef {object} Requests columns, in the order of the requests' numbers
 * @property {Uint32Array} numbers as `why --request` takes them
 * @property {Float64Array} starts
 * @property {Float64Array} lengths
 * @property {Uint32Array} endpoints
 * @property {Uint32Array} threads that served them, or 0
 * @property {Uint8Array} areOpen so that their length is a lower bound
 */

/**
 * @param {number[]} written for each request, one number for each column. The first two are steps
 *   from the request before.
 * @returns {Requests}
 */
export function readRequests(written) {
  const COLUMNS = 6;
  const count = written.length / COLUMNS;
  const [starts, lengths] = [0, 0].map(() => new Float64Array(count));
  const [numbers, endpoints, threads] = [0, 0, 0].map(() => new Uint32Array(count));
  const areOpen = new Uint8Array(count);
  for (let i = 0, at = 0, number = 0, start = 0; i < count; i++) {
    numbers[i] = number += written[at++];
    starts[i] = start += written[at++];
    lengths[i] = written[at++];
    endpoints[i] = written[at++];
    threads[i] = written[at++];
    areOpen[i] = written[at++];
  }
  return { numbers, starts, lengths, endpoints, threads, areOpen };
}

/** Selects the request at that index. @param {Requests} requests @param {number} index */
export function requestSelection({ numbers, starts, lengths, endpoints, threads }, index) {
  const [start, end] = [starts[index], starts[index] + lengths[index]];
  return {
    thread: threads[index],
    start,
    end,
    endpoint: endpoints[index],
    request: numbers[index],
  };
}

/** @param {import("./data.js").Trace} trace @param {number} endpoint */
export function endpointSelection({ facts }, endpoint) {
  return { thread: 0, start: 0, end: facts.length, endpoint };
}

/**
 * The index of the request that follows another in the order of a column, or -1.
 * @param {Requests} requests
 * @param {"starts" | "lengths"} column
 * @param {number} way 1 for the next higher, and -1 for the next lower
 * @param {number} from an index, or -1 to begin at the far end
 * @param {(endpoint: number) => boolean} isWanted
 */
export function nextRequest(requests, column, way, from, isWanted) {
  const values = requests[column];
  const follows = (/** @type {number} */ a, /** @type {number} */ b) =>
    way * (values[a] - values[b] || b - a) > 0;
  let next = -1;
  for (let i = 0; i < values.length; i++)
    if (
      isWanted(requests.endpoints[i]) &&
      (from < 0 || follows(i, from)) &&
      (next < 0 || follows(next, i))
    )
      next = i;
  return next;
}

/**
 * The index of the request that the endpoint's sentence begins with, or else of its longest.
 * @param {import("./data.js").Trace} trace
 * @param {number} endpoint
 */
export function slowestRequest({ facts, requests }, endpoint) {
  const index = requests.numbers.indexOf(facts.endpoints[endpoint - 1].slowest);
  return index < 0 ? nextRequest(requests, "lengths", -1, -1, (one) => one === endpoint) : index;
}

/** Whether the search finds it by its service or label. @param {import("./search.js").Search} search @param {Endpoint} endpoint */
export function findsEndpoint(search, { name, label }) {
  const port = /:(\d+)/.exec(name)?.[1] ?? "";
  return search.matches(name) || search.matchesText(label) || search.ids.has(port);
}
