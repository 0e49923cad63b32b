// The replay's map, which marks what the reader has chosen, and says what the pointer is at.
import { addTooltip, byId } from "dom";
import { drawTasks } from "dots";
import { Layout } from "layout";
import { drawPlant } from "nodes";
import { arc, colours, label } from "shapes";
import { change, choose, follow, state } from "state";
import { figuresOf } from "tables";
import { names, tasks } from "trace";
import { Viewport } from "viewport";
import { originOf, stateOf, stepOf, verdictOn } from "words";

const REACH = 5; // pixels by which the pointer may miss
const READABLE_GAP = 70; // pixels from one site to the next, at which names and loads can be read
const canvas = byId("map");
const view = new Viewport(canvas, { draw, click });
let layout, dots, nodes;

/** The chosen task's dots, or its device while it has none; the chosen node; or an outage's. */
function marks() {
  const ring = (node, words) => ({ point: layout.points[node], radius: layout.radiusOf(node), words });
  const { task, node, outage } = state;
  if (!task) return [node, outage?.node, outage?.to].filter((own) => own !== null && own >= 0).map((own) => ring(own));
  const own = dots.filter(({ span }) => span.task === task.number);
  const words = `Task ${task.number}`;
  return own.length ? own.map(({ point }, index) => ({ point, radius: layout.dot, words: !index && words })) : [ring(task.device, words)];
}

function draw() {
  const { pen, x, y } = view;
  layout = new Layout(view, state.time);
  x.most = y.most = Math.max(16, (16 * READABLE_GAP * x.zoom) / layout.gap);
  pen.clearRect(0, 0, x.size, y.size);
  nodes = drawPlant(pen, layout, state);
  dots = drawTasks(pen, layout, state);
  for (const { point, radius, words } of marks()) {
    for (const look of [{ stroke: "white", width: 4.5 }, { stroke: colours.ink, width: 2 }]) arc(pen, ...point, radius + 3.5, look);
    if (words) label(pen, words, point[0], point[1] - radius - 16, { size: 12, weight: 700, halo: true });
  }
}

/** The nearest dot, or else the nearest node, that is within reach. */
function thingAt(x, y) {
  const miss = ([px, py], radius) => Math.hypot(px - x, py - y) - radius;
  const things = [
    ...dots.map(({ span, point }) => ({ span, miss: miss(point, layout.dot) - 1 })),
    ...nodes.map((node) => ({ node, miss: Math.max(miss(layout.points[node], layout.radiusOf(node)), 0) })),
  ];
  return things.reduce((a, b) => (b.miss < a.miss ? b : a), { miss: REACH });
}

function click(x, y) {
  const { span, node = null } = thingAt(x, y);
  change({ ...choose({ task: span ? tasks.get(span.task) : null, node }), isPointedAt: true });
}

addTooltip(canvas, (x, y) => {
  const { span, node } = thingAt(x, y);
  canvas.classList.toggle("pointing", Boolean(span) || node !== undefined);
  if (span) return [originOf(tasks.get(span.task)), stepOf(span), verdictOn(tasks.get(span.task))].join("\n");
  return node === undefined ? "" : [stateOf(node, state), ...figuresOf(names[node])].join("\n");
});

follow((changes) => {
  draw();
  // What is chosen elsewhere comes to the middle, near enough to be read.
  const [mark] = "task" in changes && !changes.isPointedAt ? marks() : [];
  if (!mark) return;
  const zoom = view.x.zoom * Math.max(1, READABLE_GAP / layout.gap);
  view.centre(view.x.share(mark.point[0]), view.y.share(mark.point[1]), zoom < 1.5 ? 1 : zoom);
});
