// Draws the tasks: on their way, or gathered round the node at which they run or wait.
import { sideOf } from "nodes";
import { DIAMOND, arc, colours, label, polygon } from "shapes";
import { WAIT, isHost, travels } from "trace";

const FATE_COLOURS = [colours.indigo, colours.olive, colours.rose, colours.purple];
const ringsAt = (node) => (isHost(node) ? 3 : 1);
const SWEEP = 1.5 * Math.PI; // of a ring, which leaves room for the node's name

/** The points round a node, nearest first, and from the middle of each ring outward. */
function* seatsAt(layout, node) {
  const [[x, y], side, pitch] = [layout.points[node], sideOf(node), 2 * layout.dot + 0.6];
  if (!isHost(node)) yield [x, y];
  for (let ring = 0; ring < ringsAt(node); ring++) {
    const orbit = Math.max(layout.radiusOf(node), layout.dot) + layout.dot + 1.5 + ring * pitch;
    for (let seat = 0; seat < Math.floor((SWEEP * orbit) / pitch); seat++) {
      const angle = (Math.ceil(seat / 2) * (seat % 2 ? 1 : -1) * pitch) / orbit;
      yield [x + orbit * Math.sin(angle), y - side * orbit * Math.cos(angle)];
    }
  }
}

function drawDot(pen, { span, point }, size) {
  const [fate, width] = [FATE_COLOURS[span.fate], size / 2.4];
  if (span.piece === WAIT) arc(pen, ...point, size * 0.8, { fill: colours.sand, stroke: fate, width: width * 0.7 });
  else if (span.result) arc(pen, ...point, size * 0.85, { fill: "white", stroke: fate, width });
  else if (span.source) polygon(pen, ...point, size * 1.5, DIAMOND, { fill: fate });
  else arc(pen, ...point, size * 0.95, { fill: fate });
}

/** Returns each dot's span and point. What doesn't fit round a node is counted beside it. */
export function drawTasks(pen, layout, { time, spans, task }) {
  const dots = spans.filter(travels).map((span) => {
    const done = (time - span.start) / (span.end - span.start);
    return { span, point: layout.along(span.node, span.to, done * span.reach) };
  });
  for (const [node, present] of Map.groupBy(spans.filter((span) => !travels(span)), (span) => span.node)) {
    const seats = [...seatsAt(layout, node)].slice(0, present.length);
    const rank = (span) => (span.task === task?.number && present.length > seats.length ? -1 : Number(span.piece === WAIT));
    present.sort((a, b) => rank(a) - rank(b));
    dots.push(...seats.map((point, seat) => ({ span: present[seat], point })));
    if (present.length > seats.length) {
      const [x, y] = layout.points[node];
      const reach = layout.radiusOf(node) + (2 * ringsAt(node) + 1) * layout.dot + 6;
      label(pen, `+${present.length - seats.length}`, x + reach, y, { align: "left", halo: true });
    }
  }
  for (const dot of dots) drawDot(pen, dot, layout.dot);
  return dots;
}
