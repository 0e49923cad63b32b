// Beside the map: the time, how many tasks are where, and each outage with the tasks that it hit.
import { byId, clock, make, percent, plural, whole } from "dom";
import { follow, state } from "state";
import { COMPUTE, WAIT, data, isHost, outages, travels } from "trace";
import { taskList } from "words";

const MOST_OUTAGES = 12;
const COUNTERS = {
  waiting: (span) => span.piece === WAIT,
  travelling: travels,
  "on-servers": (span) => span.piece === COMPUTE && isHost(span.node),
  "on-devices": (span) => span.piece === COMPUTE && !isHost(span.node),
};

function describe({ words, planned, hit, later, late }) {
  const lists = [["Hit at once", hit], ["Met it later", later]].filter(([, own]) => own.count);
  return make(
    "div",
    { class: planned ? "planned" : "" },
    make("p", {}, words, late ? ` It made ${plural(late, "task")} late.` : ""),
    ...lists.map(([lead, own]) => taskList(lead, own.tasks, own.count)),
  );
}

/** The chosen one first, and then the newest. A very brief one stays long enough to be read. */
function newsAt(time) {
  const current = outages.filter(({ start, end }) => start <= time && time < Math.max(end, start + 10 * data.stride));
  return current.toSorted((a, b) => (b === state.outage) - (a === state.outage) || b.start - a.start);
}

let told;

follow(() => {
  const { time, spans, window: { drawn } } = state;
  byId("clock").textContent = clock(time);
  for (const [id, applies] of Object.entries(COUNTERS)) {
    byId(id).textContent = whole(new Set(spans.filter(applies).map((span) => span.task)).size);
  }
  byId("sample").textContent = drawn < 1 ? `Here the replay draws and counts ${percent(Math.max(drawn, 0.01))} of the tasks${drawn < 0.01 ? " or fewer" : ""}.` : "";
  const news = newsAt(time);
  const key = news.map(({ number }) => number).join();
  if (key === told) return;
  told = key;
  const rest = news.length > MOST_OUTAGES ? [make("div", {}, `And ${plural(news.length - MOST_OUTAGES, "older outage")}.`)] : [];
  byId("news").replaceChildren(...news.slice(0, MOST_OUTAGES).map(describe), ...rest);
});
