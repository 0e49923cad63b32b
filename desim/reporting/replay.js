// Plays the data of replay.py. Everything shown is a function of the time alone.
"use strict";

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("replay").textContent);
const { spans, outages, names, kinds } = data;
const [WAIT, UPLINK, HOP, COMPUTE, DOWNLINK] = [0, 1, 2, 3, 4];
const styles = getComputedStyle(document.documentElement);
const colour = (name) => styles.getPropertyValue(`--${name}`);
const [INK, GREY, LINE, CYAN, TEAL, ROSE, SAND] = ["ink", "grey", "line", "cyan", "teal", "rose", "sand"].map(colour);
const FATE_COLOURS = ["indigo", "olive", "rose", "purple"].map(colour);
const nodesOf = (...wanted) => names.map((_, node) => node).filter((node) => wanted.includes(kinds[node]));
const hosts = nodesOf("server", "cloud");
const equipment = nodesOf("switch", "access_point");
const devices = nodesOf("device");
const crowded = hosts.length + equipment.length > 40;
const above = new Set(data.above);
const pair = (a, b) => `${Math.min(a, b)} ${Math.max(a, b)}`;
const isPlanned = (outage) => outage.cause === "maintenance";
const travels = (span) => spans.piece[span] !== WAIT && spans.piece[span] !== COMPUTE;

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
  const outage = change && outages.some((o) => o.node === node && o.to < 0 && !isPlanned(o) && change[0] <= o.start && o.start <= time);
  return change && !outage ? change[1] : 0;
}

// The map

const canvas = element("map");
const pen = canvas.getContext("2d");
let x, y, bends, radius, size, dot;

function fitMap() {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const extent = (values) => [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const [[left, right], [low, high]] = [extent(data.x), extent(data.y)];
  const margin = crowded ? 14 : Math.min(46, width / 10);
  const room = (pixels, span) => (pixels - 2 * margin) / Math.max(span, data.spacing / 100);
  const scale = Math.min(room(width, right - left), room(height, high - low));
  const toX = (value) => width / 2 + (value - (left + right) / 2) * scale;
  const toY = (value) => height / 2 - (value - (low + high) / 2) * scale;
  [x, y] = [data.x.map(toX), data.y.map(toY)];
  bends = new Map(data.links.filter((link) => link.length > 2).map(([a, b, bx, by]) => [pair(a, b), [toX(bx), toY(by)]]));
  size = Math.max(2.5, Math.min(26, data.spacing * scale * (crowded ? 0.3 : 0.16))); // of a site
  radius = Math.max(2.5, Math.min(size, data.room * scale * 0.42)); // of a server
  dot = Math.max(1, Math.min(4.5, size / 4.5));
}

function circle(cx, cy, r, fill, stroke) {
  pen.beginPath();
  pen.arc(cx, cy, r, 0, 2 * Math.PI);
  if (fill) { pen.fillStyle = fill; pen.fill(); }
  if (stroke) { pen.strokeStyle = stroke; pen.stroke(); }
}

function diamond(cx, cy, r, fill) {
  pen.beginPath();
  for (const [dx, dy] of [[0, -1], [1, 0], [0, 1], [-1, 0]]) pen.lineTo(cx + dx * r, cy + dy * r);
  pen.fillStyle = fill;
  pen.fill();
}

const bendOf = (a, b) => (bends.size && bends.get(pair(a, b))) || [(x[a] + x[b]) / 2, (y[a] + y[b]) / 2];

function pointAlong(a, b, share) {
  const between = (from, bend, to) => (1 - share) ** 2 * from + 2 * share * (1 - share) * bend + share ** 2 * to;
  const [bx, by] = bendOf(a, b);
  return [between(x[a], bx, x[b]), between(y[a], by, y[b])];
}

function lines(pairs, stroke, width, dashes = []) {
  pen.beginPath();
  for (const [a, b] of pairs) {
    pen.moveTo(x[a], y[a]);
    pen.quadraticCurveTo(...bendOf(a, b), x[b], y[b]);
  }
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

function drawLinks(tints) {
  const tintOf = ([a, b]) => {
    const own = [a, b, pair(a, b)].map((key) => tints.get(key));
    return [ROSE, SAND].find((tint) => own.includes(tint));
  };
  const isCable = ([a, b]) => kinds[a] === "device" || kinds[b] === "device";
  const live = data.links.filter((link) => !tintOf(link));
  lines(live.filter(isCable), TEAL, Math.max(0.3, size / 36));
  lines(live.filter((link) => !isCable(link)), TEAL, Math.max(0.6, size / 10));
  for (const tint of [ROSE, SAND]) {
    lines(data.links.filter((link) => tintOf(link) === tint), tint, Math.max(0.4, size / 16), [3, 4]);
  }
}

function drawDevices(tints) {
  const square = (node, half) => pen.fillRect(x[node] - half, y[node] - half, 2 * half, 2 * half);
  pen.fillStyle = devices.length > 500 ? LINE : GREY;
  for (const node of devices) square(node, dot * (devices.length > 100 ? 0.5 : 0.8));
  for (const node of devices.filter((node) => tints.has(node))) {
    pen.fillStyle = tints.get(node);
    square(node, dot * 1.2);
  }
}

function drawEquipment(node, tint) {
  const [cx, cy, half] = [x[node], y[node], Math.max(1.5, size / 3)];
  const corners = kinds[node] === "switch" ? [[-1, -1], [1, -1], [1, 1], [-1, 1]] : [[0, -1.4], [1.3, 0.9], [-1.3, 0.9]];
  pen.beginPath();
  for (const [dx, dy] of corners) pen.lineTo(cx + dx * half, cy + dy * half);
  pen.closePath();
  Object.assign(pen, { fillStyle: tint ?? "white", strokeStyle: INK, lineWidth: Math.min(1.5, half / 4) });
  pen.fill();
  pen.stroke();
  if (size >= 12) label(names[node], cx, cy + half + 9, INK, 11, true);
}

function drawHost(node, time, tint, running) {
  const [cx, cy, isDown] = [x[node], y[node], tint === ROSE];
  const load = isDown || !running.length && !data.sampled ? 0 : loadAt(node, time);
  circle(cx, cy, radius, tint ?? "white");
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
  const side = above.has(node) ? -1 : 1; // for its name. Its tasks go opposite
  running.slice(0, 14).forEach((span, place) => {
    const angle = (place - (Math.min(running.length, 14) - 1) / 2) * 0.36;
    const orbit = radius + dot + 2;
    circle(cx + orbit * Math.sin(angle), cy - side * orbit * Math.cos(angle), dot * 0.85, FATE_COLOURS[spans.fate[span]]);
  });
  const inside = isDown ? "down" : data.loads.node.length ? `${Math.round(load * 100)}%` : `${running.length}`;
  if (radius >= 14) label(inside, cx, cy, isDown ? "white" : INK, Math.round(radius * 0.52));
  label(names[node], cx, cy + side * (radius + 10), INK, 12, true);
}

function drawMap(time, { active, down }) {
  pen.clearRect(0, 0, canvas.width, canvas.height);
  const tints = new Map(down.map((o) => [o.to < 0 ? o.node : pair(o.node, o.to), isPlanned(o) ? SAND : ROSE]));
  const onAir = active.filter((span) => [UPLINK, DOWNLINK].includes(spans.piece[span]));
  lines(onAir.map((span) => [spans.node[span], spans.to[span]]), CYAN, Math.min(1.2, dot / 2));
  drawLinks(tints);
  drawDevices(tints);
  for (const node of equipment) drawEquipment(node, tints.get(node));

  const running = new Map(hosts.map((node) => [node, []]));
  for (const span of active) {
    const [from, to, fate] = [spans.node[span], spans.to[span], FATE_COLOURS[spans.fate[span]]];
    const done = (time - spans.start[span]) / (spans.end[span] - spans.start[span]);
    if (travels(span)) {
      const point = pointAlong(from, to, done * spans.reach[span]);
      pen.lineWidth = dot / 2.2;
      if (spans.result[span]) circle(...point, dot * 0.85, "white", fate);
      else if (spans.between?.[span]) diamond(...point, dot * 1.5, fate);
      else circle(...point, dot, fate);
    } else if (spans.piece[span] === COMPUTE && running.has(from)) {
      running.get(from).push(span);
    } else if (spans.piece[span] === COMPUTE) {
      circle(x[from], y[from], dot * 1.15, fate);
      pen.beginPath();
      pen.arc(x[from], y[from], dot * 2.1, -Math.PI / 2, (2 * done - 0.5) * Math.PI);
      Object.assign(pen, { strokeStyle: fate, lineWidth: dot / 2.5 });
      if (dot > 2) pen.stroke();
    } else if (FATE_COLOURS.at(-1) === fate && kinds[from] === "device") {
      circle(x[from], y[from], dot, fate); // rescheduled, and waiting to be sent again
    }
  }
  for (const node of hosts) drawHost(node, time, tints.get(node), running.get(node));
}

// The panel

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const clock = (time) => `${(data.start + time).toFixed(3)} s`;
const subject = (outage) => names[outage.node] + (outage.to < 0 ? "" : ` – ${names[outage.to]}`);

function describe(outage) {
  const [name, when] = [subject(outage), clock(outage.start)];
  if (isPlanned(outage)) return `${name} went into maintenance at ${when}, and takes no new work.`;
  const load = `${Math.round(outage.load * 100)}% load`;
  const why = {
    load: outage.trigger < 0 ? `under ${load}` : `when task ${outage.trigger} brought it to ${load}`,
    scripted: "as scripted",
    random: "at random",
    battery: "with an empty battery",
  }[outage.cause];
  const harms = ["fallback", "reroute", "reschedule", "drop"].filter((harm) => outage[`${harm}s`]);
  const harm = harms.map((harm) => plural(outage[`${harm}s`], harm)).join(", ") || "no task was using it";
  return `${name} went down at ${when} ${why}: ${harm}.`;
}

function fillPanel(time, { active, down }) {
  const count = (test) => active.filter(test).length;
  const computes = (span, onDevice) => spans.piece[span] === COMPUTE && (kinds[spans.node[span]] === "device") === onDevice;
  element("clock").textContent = clock(time);
  element("travelling").textContent = count(travels);
  element("on-servers").textContent = count((span) => computes(span, false));
  element("on-devices").textContent = count((span) => computes(span, true));
  element("down").textContent = down.length > 3 ? down.length : down.map(subject).join(", ") || "none";
  // A battery that charges is back in the instant in which it runs empty.
  const brief = outages.findLast(({ start, end }) => start === end && start <= time && time < start + data.slot);
  const latest = brief && !(down.at(-1)?.start > brief.start) ? brief : down.at(-1);
  const news = latest ? describe(latest) : "";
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
for (const factor of [0.01, 0.05, 0.25, 1, 5]) {
  const speed = Number((factor * data.slot).toPrecision(2));
  element("speed").add(new Option(`${speed}×`, speed, false, factor === 0.25));
}
for (const outage of outages.filter(({ start }) => start >= 0).slice(0, 500)) {
  const mark = element("marks").appendChild(document.createElement("i"));
  if (isPlanned(outage)) mark.style.background = SAND;
  mark.style.left = `${(100 * outage.start) / data.length}%`;
}
new ResizeObserver(() => { fitMap(); show(now); }).observe(canvas);
fitMap();
show(0);
