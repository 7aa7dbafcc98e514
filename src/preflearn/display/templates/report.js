// Without scripts every row shows. With them, long tables get a search box and open by stages.
const PRINTED_ROWS = 250;
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

for (const block of document.querySelectorAll(".searchable")) {
  const body = block.querySelector("tbody");
  const rows = [...body.rows];
  const box = Object.assign(document.createElement("input"), { type: "search", placeholder: "Search" });
  const status = Object.assign(document.createElement("p"), { className: "small" });
  const count = document.createElement("span");
  const more = Object.assign(document.createElement("button"), { textContent: "Show more" });
  const firstRows = Number(block.dataset.rows);
  let texts;
  let limit = firstRows;

  function matches(query) {
    if (!query) return rows;
    texts ??= rows.map((row) => [...row.cells].map((cell) => folded(cell.textContent)));
    const exact = rows.filter((_, i) => texts[i][0] === query);
    const partial = rows.filter((_, i) => texts[i][0] !== query && texts[i].some((text) => text.includes(query)));
    return [...exact, ...partial];
  }

  function show() {
    const found = matches(folded(box.value.trim()));
    const shown = found.slice(0, limit);
    body.replaceChildren(...shown);
    count.textContent = found.length
      ? `Showing ${shown.length.toLocaleString("en")} of ${found.length.toLocaleString("en")}.`
      : "Nothing matches.";
    more.hidden = shown.length === found.length;
  }

  box.setAttribute("aria-label", "Search the table below");
  count.setAttribute("role", "status");
  box.addEventListener("input", () => {
    limit = firstRows;
    show();
  });
  more.addEventListener("click", () => {
    limit *= 10;
    show();
  });
  addEventListener("beforeprint", () => {
    limit = Math.max(limit, PRINTED_ROWS);
    show();
  });
  status.append(count, more);
  block.prepend(box);
  block.append(status);
  show();
}
