// What the page says of a task, of one of its steps and of a node.
import { duration, make, percent, whole } from "dom";
import { COMPUTE, HOP, RETURN, WAIT, chargeAt, data, hasLoads, isHost, kinds, loadAt, names, tasks } from "trace";

const hasClasses = data.tasks.kind.names.length > 1;

export const originOf = (task) => `Task ${task.number}${hasClasses ? ` (${task.kind})` : ""} from ${names[task.device]}`;

export function verdictOn(task) {
  const why = task.cause ? ` It ${task.cause}.` : "";
  if (task.finish < 0) return `It was dropped.${why}`;
  const delay = task.finish - task.arrival;
  const verdict = task.cause ? `${duration(Math.abs(delay - task.deadline))} late` : "on time";
  return `It took ${duration(delay)} and was ${verdict}.${why}`;
}

function subjectOf(span) {
  const isSplit = () => tasks.get(span.task).spans.some((other) => other.part && other.part !== span.part && other.start === span.start);
  const part = span.part === "backup" ? "backup" : span.part && !span.stage && isSplit() ? `${span.part} part` : "";
  const work = [span.stage && `stage ${span.stage}`, part].filter(Boolean).join(", ");
  if (span.result) return work ? `the result of ${work}` : "its result";
  if (span.source) return `data from ${span.source} for ${work}`;
  return part && !span.stage ? `its ${work}` : work || "it";
}

export function stepOf(span) {
  const [from, to] = [names[span.node], names[span.to]];
  const deeds = { [WAIT]: `waits at ${from}`, [COMPUTE]: `runs on ${from}`, [HOP]: `goes from ${from} to ${to}` };
  const deed = deeds[span.piece === RETURN ? HOP : span.piece] ?? `is on the air from ${from} to ${to}`;
  const subject = subjectOf(span);
  return `${subject[0].toUpperCase()}${subject.slice(1)} ${deed} for ${duration(span.end - span.start)}${span.lost ? ", in vain" : ""}.`;
}

export function stateOf(node, { time, down }) {
  const outage = down.find((own) => own.node === node && own.to < 0);
  const charge = chargeAt(node, time);
  const facts = [
    outage && (outage.planned ? "in maintenance" : "down"),
    !outage && isHost(node) && hasLoads && `${data.measure} ${percent(loadAt(node, time))}`,
    charge !== undefined && `battery at about ${percent(charge)}`,
  ];
  return [`${names[node]}: ${kinds[node].replace("_", " ")}`, ...facts.filter(Boolean)].join(", ");
}

/** A line of tasks by their numbers. Those that the replay holds lead to their stories. */
export function taskList(lead, numbers, count = numbers.length) {
  const item = (number) => {
    const style = `link${tasks.get(number)?.cause ? " late-task" : ""}`;
    return tasks.has(number) ? make("button", { class: style, "data-task": number }, number) : String(number);
  };
  const rest = count > numbers.length ? ` and ${whole(count - numbers.length)} more` : "";
  return make("p", { class: "named" }, `${lead}: `, ...numbers.flatMap((number) => [", ", item(number)]).slice(1), rest);
}
