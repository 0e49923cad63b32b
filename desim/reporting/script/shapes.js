// The page's colours, and the shapes that its canvases are drawn with.

const styles = getComputedStyle(document.documentElement);
export const colours = Object.fromEntries(
  ["ink", "soft", "grey", "line", "indigo", "cyan", "teal", "green", "rose", "olive", "sand", "purple"].map((name) => [name, styles.getPropertyValue(`--${name}`)]),
);

function paint(pen, { fill, stroke, width = 1 }) {
  if (fill) {
    pen.fillStyle = fill;
    pen.fill();
  }
  if (stroke) Object.assign(pen, { strokeStyle: stroke, lineWidth: width }).stroke();
}

export function arc(pen, x, y, radius, look, from = 0, to = 2 * Math.PI) {
  pen.beginPath();
  pen.arc(x, y, radius, from, to);
  paint(pen, look);
}

/** `corners` are in units of `size`, and are turned by `angle`. */
export function polygon(pen, x, y, size, corners, look, angle = 0) {
  const [cos, sin] = [size * Math.cos(angle), size * Math.sin(angle)];
  pen.beginPath();
  for (const [dx, dy] of corners) pen.lineTo(x + dx * cos - dy * sin, y + dx * sin + dy * cos);
  pen.closePath();
  paint(pen, look);
}

export const SQUARE = [[-1, -1], [1, -1], [1, 1], [-1, 1]];
export const DIAMOND = [[0, -1], [1, 0], [0, 1], [-1, 0]];
export const TRIANGLE = [[0, -1.4], [1.3, 0.9], [-1.3, 0.9]];
export const ARROW = [[1.2, 0], [-1, 0.9], [-0.5, 0], [-1, -0.9]];

/** Each curve is its start, the point that it bends toward, and its end. */
export function curves(pen, list, stroke, width, dashes = []) {
  pen.beginPath();
  for (const [start, bend, end] of list) {
    pen.moveTo(...start);
    pen.quadraticCurveTo(...bend, ...end);
  }
  pen.setLineDash(dashes);
  paint(pen, { stroke, width });
  pen.setLineDash([]);
}

export function label(pen, text, x, y, { fill = colours.ink, size = 11, weight = 600, align = "center", halo = false } = {}) {
  Object.assign(pen, { font: `${weight} ${size}px system-ui, sans-serif`, textAlign: align, textBaseline: "middle", fillStyle: fill });
  if (halo) Object.assign(pen, { strokeStyle: "white", lineWidth: 3.5, lineJoin: "round" }).strokeText(text, x, y);
  pen.fillText(text, x, y);
}
