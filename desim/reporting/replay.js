// Plays the data of replay.py. Everything shown is a function of the time alone.
"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("replay").textContent);
const { spans, outages, names, kinds } = data;
const [WAIT, UPLINK, HOP, COMPUTE] = [0, 1, 2, 3];
const styles = getComputedStyle(document.documentElement);
const colour = (name) => styles.getPropertyValue(`--${name}`);
const [INK, GREY, LINE, CYAN, TEAL, ROSE] = ["ink", "grey", "line", "cyan", "teal", "rose"].map(colour);
const FATE_COLOURS = ["indigo", "olive", "rose"].map(colour);
const nodesOf = (...wanted) => names.map((_, node) => node).filter((node) => wanted.includes(kinds[node]));
const hosts = nodesOf("server", "cloud");
const devices = nodesOf("device");

const loadChanges = names.map(() => []);
data.loads.node.forEach((node, i) => loadChanges[node].push([data.loads.time[i], data.loads.load[i]]));

// The state at a time

function stateAt(time) {
  const active = [];
  for (let i = 0; i < spans.start.length && spans.start[i] <= time; i++) {
    if (time < spans.end[i]) active.push(i);
  }
  return { active, down: outages.filter((outage) => outage.start <= time && time < outage.end) };
}

function loadAt(node, time) {
  const change = loadChanges[node].findLast(([at]) => at <= time);
  const outage = change && outages.some((o) => o.node === node && o.to < 0 && change[0] <= o.start && o.start <= time);
  return change && !outage ? change[1] : 0;
}

// The map

const canvas = element("map");
const pen = canvas.getContext("2d");
let x, y, radius, dot;

function fitMap() {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const extent = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const [[left, right], [low, high]] = [extent(data.x), extent(data.y)];
  const margin = hosts.length > 40 ? 14 : Math.min(46, width / 10);
  const room = (pixels, span) => (pixels - 2 * margin) / Math.max(span, data.spacing / 100);
  const scale = Math.min(room(width, right - left), room(height, high - low));
  x = data.x.map((value) => width / 2 + (value - (left + right) / 2) * scale);
  y = data.y.map((value) => height / 2 - (value - (low + high) / 2) * scale);
  radius = Math.max(2.5, Math.min(26, data.spacing * scale * (hosts.length > 40 ? 0.3 : 0.16)));
  dot = Math.max(1, Math.min(4.5, radius / 4.5));
}

function circle(cx, cy, r, fill, stroke) {
  pen.beginPath();
  pen.arc(cx, cy, r, 0, 2 * Math.PI);
  if (fill) { pen.fillStyle = fill; pen.fill(); }
  if (stroke) { pen.strokeStyle = stroke; pen.stroke(); }
}

function lines(pairs, stroke, width, dashes = []) {
  pen.beginPath();
  for (const [a, b] of pairs) { pen.moveTo(x[a], y[a]); pen.lineTo(x[b], y[b]); }
  Object.assign(pen, { strokeStyle: stroke, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

function label(text, cx, cy, fill, size, halo) {
  Object.assign(pen, { font: `600 ${size}px system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" });
  if (halo) { Object.assign(pen, { strokeStyle: "white", lineWidth: 3.5, lineJoin: "round" }); pen.strokeText(text, cx, cy); }
  pen.fillStyle = fill;
  pen.fillText(text, cx, cy);
}

function drawLinks(down) {
  const broken = new Set(down.map((o) => (o.to < 0 ? `${o.node}` : `${o.node} ${o.to}`)));
  const isDead = ([a, b]) => [`${a}`, `${b}`, `${a} ${b}`, `${b} ${a}`].some((key) => broken.has(key));
  const cloud = kinds.indexOf("cloud");
  const links = cloud < 0 ? data.links : data.links.concat(nodesOf("server").map((node) => [node, cloud]));
  lines(links.filter((link) => !isDead(link)), TEAL, Math.max(0.6, radius / 10));
  lines(links.filter(isDead), ROSE, Math.max(0.4, radius / 20), [3, 4]);
}

function drawHost(node, time, isDown, running) {
  const [cx, cy] = [x[node], y[node]];
  const load = isDown || !running.length && !data.sampled ? 0 : loadAt(node, time);
  circle(cx, cy, radius, isDown ? ROSE : "white");
  if (load > 0) {
    const angle = Math.acos(1 - 2 * Math.min(load, 1)); // filled from below, like a tank
    pen.beginPath();
    pen.arc(cx, cy, radius, Math.PI / 2 - angle, Math.PI / 2 + angle);
    pen.fillStyle = CYAN;
    pen.fill();
  }
  pen.lineWidth = Math.min(1.5, radius / 6);
  circle(cx, cy, radius, null, INK);
  if (radius < 9) return;
  running.slice(0, 14).forEach((span, place) => {
    const angle = (place - (Math.min(running.length, 14) - 1) / 2) * 0.36;
    const orbit = radius + dot + 2;
    circle(cx + orbit * Math.sin(angle), cy - orbit * Math.cos(angle), dot * 0.85, FATE_COLOURS[spans.fate[span]]);
  });
  const inside = isDown ? "down" : data.loads.node.length ? `${Math.round(load * 100)}%` : `${running.length}`;
  if (radius >= 14) label(inside, cx, cy, isDown ? "white" : INK, Math.round(radius * 0.52));
  label(names[node], cx, cy + radius + 10, INK, 12, true);
}

function drawMap(time, { active, down }) {
  pen.clearRect(0, 0, canvas.width, canvas.height);
  const uplinks = active.filter((span) => spans.stage[span] === UPLINK);
  lines(uplinks.map((span) => [spans.node[span], spans.to[span]]), CYAN, Math.min(1.2, dot / 2));
  drawLinks(down);
  pen.fillStyle = devices.length > 500 ? LINE : GREY;
  for (const node of devices) pen.fillRect(x[node] - dot * 0.8, y[node] - dot * 0.8, dot * 1.6, dot * 1.6);
  pen.lineWidth = 1.5;
  for (const node of nodesOf("switch")) circle(x[node], y[node], radius / 3, "white", GREY);

  const running = new Map(hosts.map((node) => [node, []]));
  for (const span of active) {
    const [from, to, fate] = [spans.node[span], spans.to[span], FATE_COLOURS[spans.fate[span]]];
    const done = (time - spans.start[span]) / (spans.end[span] - spans.start[span]);
    if (spans.stage[span] === UPLINK || spans.stage[span] === HOP) {
      const along = done * spans.reach[span];
      circle(x[from] + (x[to] - x[from]) * along, y[from] + (y[to] - y[from]) * along, dot, fate);
    } else if (spans.stage[span] === COMPUTE && running.has(from)) {
      running.get(from).push(span);
    } else if (spans.stage[span] === COMPUTE) {
      circle(x[from], y[from], dot * 1.15, fate);
      pen.beginPath();
      pen.arc(x[from], y[from], dot * 2.1, -Math.PI / 2, (2 * done - 0.5) * Math.PI);
      Object.assign(pen, { strokeStyle: fate, lineWidth: dot / 2.5 });
      if (dot > 2) pen.stroke();
    }
  }
  const downServers = new Set(down.filter((outage) => outage.to < 0).map((outage) => outage.node));
  for (const node of hosts) drawHost(node, time, downServers.has(node), running.get(node));
}

// The panel

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const clock = (time) => `${(data.start + time).toFixed(3)} s`;
const subject = (outage) => names[outage.node] + (outage.to < 0 ? "" : ` – ${names[outage.to]}`);

function describe(outage) {
  const load = `${Math.round(outage.load * 100)}% load`;
  const why = {
    load: outage.trigger < 0 ? `under ${load}` : `when task ${outage.trigger} brought it to ${load}`,
    scripted: "as scripted",
    random: "at random",
  }[outage.cause];
  const harm = `${plural(outage.fallbacks, "fallback")}, ${plural(outage.reroutes, "reroute")}`;
  return `${subject(outage)} went down at ${clock(outage.start)} ${why}: ${harm}.`;
}

function fillPanel(time, { active, down }) {
  const count = (test) => active.filter(test).length;
  const computes = (span, onDevice) => spans.stage[span] === COMPUTE && (kinds[spans.node[span]] === "device") === onDevice;
  element("clock").textContent = clock(time);
  element("travelling").textContent = count((span) => spans.stage[span] !== WAIT && spans.stage[span] !== COMPUTE);
  element("on-servers").textContent = count((span) => computes(span, false));
  element("on-devices").textContent = count((span) => computes(span, true));
  element("down").textContent = down.length > 3 ? down.length : down.map(subject).join(", ") || "none";
  const news = down.length ? describe(down.at(-1)) : "";
  if (element("news").textContent !== news) element("news").textContent = news;
  element("next").disabled = !outages.some((outage) => outage.start > time);
}

// The controls

let now = 0;
let lastFrame = null;

function show(time) {
  now = Math.max(0, Math.min(time, data.length));
  element("time").value = now;
  const state = stateAt(now);
  drawMap(now, state);
  fillPanel(now, state);
}

function frame(stamp) {
  if (lastFrame === null) return;
  show(now + (Math.min(Math.max(stamp - lastFrame, 0), 100) / 1000) * element("speed").value);
  lastFrame = stamp;
  if (now < data.length) requestAnimationFrame(frame);
  else setPlaying(false);
}

function setPlaying(playing) {
  element("play").textContent = playing ? "Pause" : "Play";
  lastFrame = playing ? performance.now() : null;
  if (playing && now >= data.length) show(0);
  if (playing) requestAnimationFrame(frame);
}

element("play").onclick = () => setPlaying(lastFrame === null);
element("time").max = data.length;
element("time").oninput = (event) => show(Number(event.target.value));
element("next").onclick = () => {
  setPlaying(false);
  show(outages.find((outage) => outage.start > now).start);
};
for (const factor of [0.05, 0.25, 1, 5]) {
  const speed = Number((factor * data.slot).toPrecision(2));
  element("speed").add(new Option(`${speed}×`, speed, false, factor === 0.25));
}
for (const outage of outages.filter(({ start }) => start >= 0).slice(0, 500)) {
  const mark = element("marks").appendChild(document.createElement("i"));
  mark.style.left = `${(100 * outage.start) / data.length}%`;
}
new ResizeObserver(() => { fitMap(); show(now); }).observe(canvas);
fitMap();
show(0);
