// Rows of labelled boxes: markers, frames and a critical path.

/**
 * @typedef {object} BoxSet
 * @property {string} title
 * @property {number} owner the thread above which it is drawn, or 0
 * @property {number[]} boxes for each: its start, length, label, thread and look
 *
 * @typedef {object} Lane boxes that do not overlap, by start
 * @property {"lane"} kind
 * @property {string} title of its set, on the set's first lane
 * @property {number} owner
 * @property {number[]} starts
 * @property {number[]} ends
 * @property {number[]} labels among the facts' texts
 * @property {number[]} threads whose time a click explains
 * @property {number[]} looks
 * @property {number[]} late which boxes are
 * @property {number[]} deeperLabels on a set's last lane, those of the boxes that found no room
 */

export const [BOX_LATE, BOX_UNFINISHED, BOX_FRAME] = [2, 3, 4];
const MOST_LANES = 16;

/** @param {number} owner @returns {Lane} */
function makeLane(owner) {
  return {
    ...{ kind: "lane", title: "", owner, starts: [], ends: [] },
    ...{ labels: [], threads: [], looks: [], late: [], deeperLabels: [] },
  };
}

/**
 * Puts each box in the first lane that has room, so a nested one comes below its parent.
 * @param {BoxSet} set
 */
export function stackBoxes({ title, owner, boxes }) {
  /** @type {Lane[]} */
  const lanes = [];
  for (let at = 0; at < boxes.length; at += 5) {
    const start = boxes[at];
    let lane = lanes.find(({ ends }) => ends[ends.length - 1] <= start);
    if (!lane && lanes.length === MOST_LANES) {
      lanes[MOST_LANES - 1].deeperLabels.push(boxes[at + 2]);
      continue;
    }
    if (!lane) lanes.push((lane = makeLane(owner)));
    if (boxes[at + 4] === BOX_LATE) lane.late.push(lane.starts.length);
    lane.starts.push(start);
    lane.ends.push(start + boxes[at + 1]);
    lane.labels.push(boxes[at + 2]);
    lane.threads.push(boxes[at + 3]);
    lane.looks.push(boxes[at + 4]);
  }
  lanes[0].title = title;
  return lanes;
}

/** Whether it has a box, drawn or too deep, that matches. @param {Lane} lane @param {import("./search.js").Search} search */
export function laneMatches({ labels, deeperLabels }, { matchesText }) {
  return labels.some(matchesText) || deeperLabels.some(matchesText);
}
