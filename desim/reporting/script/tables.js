// Sorts tables, picks out kinds of row, shows long tables in part, and stacks those that are too wide.
import { whole } from "dom";

const byName = new Intl.Collator("en", { numeric: true }).compare;

function enliven(section) {
  const table = section.querySelector("table");
  const headers = [...table.tHead.rows[0].cells];
  const more = section.querySelector(".more");
  const atFirst = Number(section.dataset.atFirst);
  const choices = section.querySelectorAll("[aria-pressed]");
  let [rows, group, showsAll] = [[...table.tBodies[0].rows], choices[0]?.textContent, false];

  function refresh() {
    const chosen = rows.filter((row) => !group || row.dataset.groups.includes(group));
    const shown = new Set(showsAll ? chosen : chosen.slice(0, atFirst));
    for (const row of rows) row.hidden = !shown.has(row);
    headers.forEach((header, column) => {
      header.hidden = chosen.every((row) => !row.cells[column].hasChildNodes());
      for (const row of shown) row.cells[column].hidden = header.hidden;
    });
    more.hidden = chosen.length <= atFirst;
    more.firstChild.textContent = `${whole(shown.size)} of ${whole(chosen.length)} rows.`;
    more.lastChild.textContent = showsAll ? "Show fewer" : "Show all";
    fit();
  }

  function fit() {
    table.classList.remove("stacked");
    table.classList.toggle("stacked", table.offsetWidth > table.parentElement.clientWidth);
  }

  function sortBy(header, column) {
    const isNumber = rows.some((row) => row.cells[column].dataset.value);
    const [first, second] = isNumber ? ["descending", "ascending"] : ["ascending", "descending"];
    const order = header.ariaSort === first ? second : first;
    const sign = order === "ascending" ? 1 : -1;
    const compare = isNumber
      ? (a, b) => !a.dataset.value - !b.dataset.value || sign * (a.dataset.value - b.dataset.value)
      : (a, b) => sign * byName(a.textContent, b.textContent);
    for (const other of headers) other.ariaSort = other === header ? order : null;
    rows = rows.toSorted((a, b) => compare(a.cells[column], b.cells[column]));
    table.tBodies[0].append(...rows);
    refresh();
  }

  headers.forEach((header, column) => {
    header.querySelector(".sort")?.addEventListener("click", () => sortBy(header, column));
    for (const row of rows) row.cells[column].dataset.label = header.textContent;
  });
  for (const choice of choices) {
    choice.addEventListener("click", () => {
      group = choice.textContent;
      for (const other of choices) other.ariaPressed = other === choice;
      refresh();
    });
  }
  more.lastChild.addEventListener("click", () => {
    showsAll = !showsAll;
    refresh();
  });
  addEventListener("resize", fit);
  refresh();
}

document.querySelectorAll("section.table").forEach(enliven);

/** The figures of each resource that a node has, in words, from the table of resources. */
export function figuresOf(name) {
  const buttons = [...document.querySelectorAll("#resources [data-node]")];
  const rows = buttons.filter((button) => button.dataset.node === name).map((button) => button.closest("tr"));
  return rows.filter((row) => !row.dataset.groups.includes("Links")).flatMap((row) => {
    const [title, ...cells] = [...row.cells].filter((cell) => cell.textContent);
    const figures = cells.map((cell) => `${cell.dataset.label.toLowerCase()} ${cell.textContent}`);
    return figures.length ? [`${title.textContent}, over the run: ${figures.join(", ")}.`] : [];
  });
}
