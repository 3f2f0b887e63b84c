// Rows of labelled boxes: markers, frames and a critical path.

/**
 * @typedef {object} BoxSet
 * @property {string} title
 * @property {number} owner the thread above which it is drawn, or 0
 * @property {number[]} boxes for each: its start, length, label, thread and look
 *
 * @typedef {object} Lane boxes that do not overlap, by start
 * @property {"lane"} kind
 * @property {string} title
 * @property {number[]} starts
 * @property {number[]} ends
 * @property {number[]} labels among the facts' texts
 * @property {number[]} threads whose time a click explains
 * @property {number[]} looks
 */

export const [BOX_LATE, BOX_UNFINISHED] = [2, 3];
const MOST_LANES = 16;

/**
 * Puts each box in the first lane that has room, so a nested one comes below its parent.
 * @param {BoxSet} set
 */
export function stackBoxes({ title, boxes }) {
  /** @type {Lane[]} */
  const lanes = [];
  let leftOut = 0;
  for (let at = 0; at < boxes.length; at += 5) {
    const start = boxes[at];
    let lane = lanes.find(({ ends }) => ends[ends.length - 1] <= start);
    if (!lane && lanes.length === MOST_LANES) {
      leftOut++;
      continue;
    }
    if (!lane) {
      lane = { kind: "lane", title: "", starts: [], ends: [], labels: [], threads: [], looks: [] };
      lanes.push(lane);
    }
    lane.starts.push(start);
    lane.ends.push(start + boxes[at + 1]);
    lane.labels.push(boxes[at + 2]);
    lane.threads.push(boxes[at + 3]);
    lane.looks.push(boxes[at + 4]);
  }
  lanes[0].title = title;
  if (leftOut) lanes[MOST_LANES - 1].title = `${leftOut} more lie deeper`;
  return lanes;
}
