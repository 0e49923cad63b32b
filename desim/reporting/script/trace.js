// The data of replay.py, and the state of the plant at any time.
import { byId } from "dom";

export const data = JSON.parse(byId("data").textContent);
export const { plant, windows, outages } = data;
export const { names, kinds } = plant;
export const [WAIT, UPLINK, HOP, COMPUTE, DOWNLINK, RETURN] = [0, 1, 2, 3, 4, 5];

/** Columns become rows. A column with `names` holds codes for them. */
export function rowsOf(columns) {
  const entries = Object.entries(columns);
  const cell = (column, row) => (column.names ? column.names[column.codes[row]] : column[row]);
  return entries[0][1].map((_, row) => Object.fromEntries(entries.map(([name, column]) => [name, cell(column, row)])));
}

const spans = rowsOf(data.spans);
const spansByTask = Map.groupBy(spans, (span) => span.task);
export const tasks = new Map(rowsOf(data.tasks).map((task) => [task.number, { ...task, spans: spansByTask.get(task.number) ?? [] }]));
const [loads, tracks, batteries] = [data.loads, data.tracks, data.batteries].map((table) => Map.groupBy(rowsOf(table), (row) => row.node));

export const hasLoads = loads.size > 0;
export const movers = [...tracks.keys()];
export const isHost = (node) => kinds[node] === "server" || kinds[node] === "cloud";
export const travels = (span) => span.piece !== WAIT && span.piece !== COMPUTE;
export const windowAt = (time) => windows.find(({ start, end }) => start <= time && time <= end);

export function spansAt(time) {
  const active = [];
  for (let index = 0; index < spans.length && spans[index].start <= time; index++) {
    if (time < spans[index].end) active.push(spans[index]);
  }
  return active;
}

export const downAt = (time) => outages.filter(({ start, end }) => start <= time && time < end);
export const loadAt = (node, time) => loads.get(node)?.findLast((change) => change.time <= time)?.load ?? 0;

/** On the line through timed points, the last one by that time, the next, and the share of the way. */
function between(points, time) {
  const next = points.findIndex((point) => point.time > time);
  const [from, to] = next < 0 ? [points.at(-1), points.at(-1)] : [points[Math.max(next - 1, 0)], points[next]];
  return { from, to, share: from === to ? 0 : (time - from.time) / (to.time - from.time) };
}

export function positionAt(node, time) {
  const { from, to, share } = between(tracks.get(node), time);
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  return { x: from.x + share * dx, y: from.y + share * dy, heading: Math.atan2(dy, dx) };
}

/** The share of a battery that is left, or undefined for a node without one. */
export function chargeAt(node, time) {
  if (!batteries.has(node)) return undefined;
  const { from, to, share } = between(batteries.get(node), time);
  return from.charge + share * (to.charge - from.charge);
}
