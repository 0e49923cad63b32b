// Draws the plant: its links and its nodes, with their loads, batteries and outages.
import { percent } from "dom";
import { pair } from "layout";
import { ARROW, SQUARE, TRIANGLE, arc, colours, curves, label, polygon } from "shapes";
import { DOWNLINK, UPLINK, chargeAt, hasLoads, kinds, loadAt, names, plant } from "trace";

const { ink, soft, grey, cyan, teal, green, rose, sand } = colours;
const above = new Set(plant.above);
const nodesOf = (...wanted) => [...kinds.keys()].filter((node) => wanted.includes(kinds[node]));
const [devices, equipment, hosts] = [nodesOf("device"), nodesOf("switch", "access_point"), nodesOf("server", "cloud")];
const roomForNames = Math.min(hosts.reduce((most, node) => Math.max(most, 8 * names[node].length + 6), 0), 50);
const isCable = ([a, b]) => kinds[a] === "device" || kinds[b] === "device";

/** Below a node is 1, and above it -1. Its name goes there, and its tasks opposite. */
export const sideOf = (node) => (above.has(node) ? -1 : 1);

function drawLinks(pen, layout, tints, spans) {
  const draw = (pairs, ...look) => curves(pen, pairs.map(([a, b]) => layout.curve(a, b)), ...look);
  const onAir = spans.filter(({ piece }) => piece === UPLINK || piece === DOWNLINK);
  draw(onAir.map(({ node, to }) => [node, to]), cyan, Math.min(1.2, layout.dot / 2));
  const tintOf = ([a, b]) => [rose, sand].find((tint) => [a, b, pair(a, b)].some((key) => tints.get(key) === tint));
  const byTint = Map.groupBy(plant.links, tintOf);
  const live = byTint.get(undefined) ?? [];
  draw(live.filter(isCable), teal, Math.max(0.4, layout.site / 36));
  draw(live.filter((link) => !isCable(link)), teal, Math.max(0.6, layout.site / 10));
  for (const tint of [rose, sand]) draw(byTint.get(tint) ?? [], tint, Math.max(0.6, layout.site / 14), [3, 4]);
}

function drawDevice(pen, layout, node, tint, time, inSight) {
  const [[x, y], radius] = [layout.points[node], layout.radiusOf(node)];
  if (layout.headings.has(node)) {
    polygon(pen, x, y, Math.max(radius, 2.5), ARROW, { fill: tint ?? green }, layout.headings.get(node));
  } else {
    const half = radius * (tint ? 1.5 : inSight > 100 ? 0.6 : 1);
    pen.fillStyle = tint ?? (inSight > 500 ? "#c9cdd6" : grey);
    pen.fillRect(x - half, y - half, 2 * half, 2 * half);
  }
  const charge = layout.dot > 2 ? chargeAt(node, time) : undefined;
  if (charge !== undefined) {
    const box = (share) => [x - 6, y + radius + 3, 12 * share, 3.5];
    Object.assign(pen, { fillStyle: charge < 0.2 ? rose : teal, strokeStyle: soft, lineWidth: 0.6 });
    pen.fillRect(...box(charge));
    pen.strokeRect(...box(1));
  }
  if (inSight <= 30 && layout.dot > 2) {
    label(pen, names[node], x, y + radius + (charge === undefined ? 9 : 14), { fill: soft, size: 10, weight: 400, halo: true });
  }
}

function drawEquipment(pen, layout, node, tint) {
  const [[x, y], half] = [layout.points[node], layout.radiusOf(node)];
  const look = { fill: tint ?? "white", stroke: ink, width: Math.min(1.5, half / 4) };
  polygon(pen, x, y, half, kinds[node] === "switch" ? SQUARE : TRIANGLE, look);
  if (layout.gap >= 70) label(pen, names[node], x, y + half + 9, { halo: true });
}

function drawHost(pen, layout, node, tint, time) {
  const [[x, y], radius, isDown] = [layout.points[node], layout.server, tint === rose];
  const load = isDown ? 0 : loadAt(node, time);
  arc(pen, x, y, radius, { fill: tint ?? "white" });
  if (load > 0) {
    const angle = Math.acos(1 - 2 * Math.min(load, 1)); // filled from below, like a tank
    arc(pen, x, y, radius, { fill: cyan }, Math.PI / 2 - angle, Math.PI / 2 + angle);
  }
  arc(pen, x, y, radius, { stroke: ink, width: Math.min(1.5, radius / 6) });
  if (radius >= 13 && (isDown || hasLoads)) {
    label(pen, isDown ? "down" : percent(load), x, y, { fill: isDown ? "white" : ink, size: Math.round(radius * 0.56) });
  }
  if (layout.room >= roomForNames) label(pen, names[node], x, y + sideOf(node) * (radius + 8), { size: radius < 12 ? 9 : 12, halo: true });
}

/** Returns the nodes that are in sight. */
export function drawPlant(pen, layout, { time, spans, down }) {
  const tints = new Map(down.map(({ node, to, planned }) => [to < 0 ? node : pair(node, to), planned ? sand : rose]));
  const inSight = [devices, equipment, hosts].map((nodes) => nodes.filter((node) => layout.isVisible(layout.points[node])));
  drawLinks(pen, layout, tints, spans);
  [drawDevice, drawEquipment, drawHost].forEach((draw, kind) => {
    for (const node of inSight[kind]) draw(pen, layout, node, tints.get(node), time, inSight[kind].length);
  });
  return inSight.flat();
}
