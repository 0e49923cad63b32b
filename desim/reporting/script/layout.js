// Where on the map's canvas each node is at some time, and how large things are drawn.
import { clamp } from "dom";
import { data, isHost, kinds, movers, plant, positionAt } from "trace";

export const pair = (a, b) => `${Math.min(a, b)} ${Math.max(a, b)}`;
const isCrowded = kinds.filter((kind) => kind !== "device").length > 40;
const extent = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
const [[left, right], [low, high]] = ["x", "y"].map((axis) => extent(plant[axis].concat(data.tracks[axis])));
const bends = new Map(plant.links.filter((link) => link.length > 2).map(([a, b, ...bend]) => [pair(a, b), bend]));

export class Layout {
  constructor({ x, y }, time) {
    const margin = isCrowded ? 16 : Math.min(44, x.size / 10);
    const fit = (pixels, span) => (pixels - 2 * margin) / Math.max(span, plant.spacing / 100);
    const scale = Math.min(fit(x.size, right - left), fit(y.size, high - low));
    this.project = (px, py) => [
      x.pixel(0.5 + ((px - (left + right) / 2) * scale) / x.size),
      y.pixel(0.5 - ((py - (low + high) / 2) * scale) / y.size),
    ];
    this.points = plant.x.map((px, node) => this.project(px, plant.y[node]));
    this.headings = new Map();
    for (const node of movers) {
      const position = positionAt(node, time);
      this.points[node] = this.project(position.x, position.y);
      this.headings.set(node, -position.heading);
    }
    this.gap = plant.spacing * scale * x.zoom; // from one site to the next
    this.site = clamp(this.gap * (isCrowded ? 0.24 : 0.16), 2.5, 26);
    this.room = plant.room * scale * x.zoom; // and from one server to the next
    this.server = clamp(this.room * 0.42, 2.5, this.site);
    this.dot = clamp(this.site / 4.5, 1.2, 4.5);
    this.isVisible = ([px, py]) => px > -60 && py > -60 && px < x.size + 60 && py < y.size + 60;
  }

  radiusOf(node) {
    if (isHost(node)) return this.server;
    return kinds[node] === "device" ? this.dot * (this.headings.has(node) ? 1.6 : 0.8) : Math.max(1.5, this.site / 3);
  }

  curve(a, b) {
    const [start, end] = [this.points[a], this.points[b]];
    const bend = bends.size && bends.get(pair(a, b));
    return [start, bend ? this.project(...bend) : [(start[0] + end[0]) / 2, (start[1] + end[1]) / 2], end];
  }

  /** The way runs from rim to rim, so that no node hides what has only just set out. */
  along(a, b, share) {
    const [start, bend, end] = this.curve(a, b);
    const length = Math.hypot(end[0] - start[0], end[1] - start[1]) || 1;
    const [first, last] = [a, b].map((node) => Math.min((this.radiusOf(node) + this.dot + 1) / length, 0.45));
    const t = first + share * (1 - first - last);
    return [0, 1].map((axis) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * bend[axis] + t ** 2 * end[axis]);
  }
}
