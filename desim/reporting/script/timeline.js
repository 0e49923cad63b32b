// Each server's utilisation over the whole run, and each outage from its very start to its end.
import { addTooltip, byId, clamp, clock } from "dom";
import { colours, label } from "shapes";
import { choose, goTo } from "state";
import { data, rowsOf, windowAt, windows } from "trace";
import { Viewport } from "viewport";

const ROW = 26; // pixels, where there is room
const NAME = 12; // the height of a row's name
const RAMP = [[244, 246, 250], [136, 204, 238], [51, 34, 136]];
const { names, edges, busy } = data.timeline;
const outages = rowsOf(data.timeline.outages);
const highest = busy.reduce((most, row) => Math.max(most, ...row), 1);

const canvas = byId("timeline");
canvas.style.height = `${Math.min(names.length * ROW, Math.max(names.length * 8, 420), 800) + 44}px`;
byId("ramp").textContent = `Utilisation, from 0 to ${highest}%`;
const view = new Viewport(canvas, { draw, click });
const { pen, x, y } = view;
Object.assign(x, { before: clamp(6.5 * names.reduce((most, name) => Math.max(most, name.length), 0) + 16, 36, 130), after: 18 });
Object.assign(y, { before: 16, after: 28 });

const across = (time) => x.pixel(time / data.length);
const down = (row) => y.pixel(row / names.length);
const timeAt = (pixel) => x.share(pixel) * data.length;
const rowAt = (pixel) => clamp(Math.floor(y.share(pixel) * names.length), 0, names.length - 1);
const columnAt = (time) => clamp(edges.findLastIndex((edge) => edge <= time), 0, edges.length - 2);

function shade(percent) {
  const place = (2 * percent) / highest;
  const low = Math.min(Math.floor(place), 1);
  return `rgb(${RAMP[low].map((value, channel) => value + (place - low) * (RAMP[low + 1][channel] - value))})`;
}

function drawRows(first, last, height) {
  const [begin, end] = [x.before, x.size - x.after].map((pixel) => columnAt(timeAt(pixel)));
  const pooled = Math.max(Math.ceil((4 * (end - begin + 1)) / x.room), 1); // columns that are too thin are drawn as one
  for (let row = first; row <= last; row++) {
    for (let column = begin - (begin % pooled); column <= end; column += pooled) {
      const values = busy[row]?.slice(column, column + pooled) ?? [0];
      const [left, right] = [column, Math.min(column + pooled, edges.length - 1)].map((edge) => across(edges[edge]));
      pen.fillStyle = shade(values.reduce((a, b) => a + b) / values.length);
      pen.fillRect(left, down(row), right - left + 0.5, height);
    }
  }
  // Where outages are too many to tell apart, each is as faint as it is short.
  const least = outages.length / names.length / x.zoom < x.room / 20 ? 1.5 : 0;
  for (const { row, start, end: until, planned } of outages) {
    if (row < first || row > last) continue;
    pen.fillStyle = planned ? colours.sand : colours.rose;
    pen.fillRect(across(start), down(row), Math.max(across(until) - across(start), least), height);
  }
}

function drawTicks() {
  const rough = data.length / x.zoom / (x.room / 90);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  for (let tick = Math.ceil(timeAt(x.before) / step - 1e-9); tick * step <= timeAt(x.size - x.after); tick++) {
    const words = `${Math.abs(tick * step).toLocaleString("en", { maximumFractionDigits: 6 })} s`;
    label(pen, words, Math.min(across(tick * step), x.size - 3.2 * words.length), y.size - 13, { fill: colours.soft, weight: 400 });
    pen.fillRect(across(tick * step), y.size - y.after, 1, 5);
  }
}

function draw() {
  [x.most, y.most] = [Math.max(data.length / data.stride / 20, 1), Math.max((names.length * ROW) / y.room, 1)];
  const [first, last, pitch] = [rowAt(y.before), rowAt(y.size - y.after), down(1) - down(0)];
  pen.clearRect(0, 0, x.size, y.size);
  drawRows(first, last, pitch > 6 ? pitch - Math.min(2, pitch / 8) : pitch + 0.3);
  pen.clearRect(0, 0, x.size, y.before);
  pen.fillStyle = colours.ink;
  for (const { start, end } of windows) pen.fillRect(across(start), 9, Math.max(across(end) - across(start), 2), 3);
  for (const margin of [[0, 0, x.before, y.size], [x.size - x.after, 0, x.after, y.size], [0, y.size - y.after, x.size, y.after]]) {
    pen.clearRect(...margin);
  }
  const every = Math.ceil(NAME / pitch);
  for (let row = Math.ceil(first / every) * every; row <= last; row += every) {
    const middle = down(row + 0.5);
    if (y.before < middle && middle < y.size - y.after) label(pen, names[row], x.before - 6, middle, { fill: colours.soft, weight: 400, align: "right" });
  }
  drawTicks();
}

const windowNear = (pixel) => windows.find(({ start, end }) => across(start) - 3 <= pixel && pixel <= across(end) + 3);

function click(pixel) {
  const near = windowAt(timeAt(pixel)) ?? windowNear(pixel);
  if (!near) return;
  goTo(clamp(timeAt(pixel), near.start, near.end), choose({}));
  byId("replay").scrollIntoView();
}

addTooltip(canvas, (px, py) => {
  canvas.classList.toggle("pointing", Boolean(windowNear(px)));
  if (px < x.before || px > x.size - x.after || py < y.before || py > y.size - y.after) return "";
  const [row, column] = [rowAt(py), columnAt(timeAt(px))];
  const here = outages.filter((own) => own.row === row && across(own.start) - 2 <= px && px <= across(own.end) + 2).slice(0, 3);
  return [
    names[row],
    ...here.map(({ start, end, planned }) => `${planned ? "In maintenance" : "Down"} from ${clock(start)} to ${clock(end)}`),
    ...(busy[row] ? [`${busy[row][column]}% busy from ${clock(edges[column])} to ${clock(edges[column + 1])}`] : []),
  ].join("\n");
});
draw();
