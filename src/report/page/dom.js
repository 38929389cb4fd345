// Builds elements. A string is always added as text, so no name or log can become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const SVG = "http://www.w3.org/2000/svg";
const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS(SVG, tag), attributes, children);
const span = (kind, ...children) => html("span", { class: kind }, ...children);
const note = (...children) => html("p", { class: "note" }, ...children);

const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const rounded = (value) => String(value >= 100 ? Math.round(value) : Number(value.toFixed(1)));
const greatest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const sum = (values) => values.reduce((total, value) => total + value, 0);

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
  return `${rounded(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

function time(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  const pair = (large, unit, small, smallUnit) => `${large} ${unit}` + (small ? ` ${small} ${smallUnit}` : "");
  if (seconds < 1) return `${Math.round(milliseconds)} ms`;
  if (seconds < 60) return `${Math.floor(milliseconds / 100) / 10} s`;
  if (seconds < 3600) return pair(Math.floor(seconds / 60), "min", seconds % 60, "s");
  return pair(Math.floor(seconds / 3600), "h", Math.floor(seconds / 60) % 60, "min");
}

// A figure that was not measured is a dash, and never a zero.
const shown = (format, value) => (value === undefined ? span("faint", "–") : format(value));

// Draws `content(width)` into an element, and again whenever its width changes.
function responsive(element, content) {
  let drawn;
  const draw = () => {
    if (element.clientWidth === drawn) return;
    drawn = element.clientWidth;
    element.replaceChildren(content(drawn));
  };
  queueMicrotask(draw);
  addEventListener("resize", draw);
  return element;
}

// A column is `{ title, cell(row), kind, order(row) }`. One with an `order` can be sorted, greatest first.
function table(columns, rows, onSort) {
  const head = ({ title, kind, order }) =>
    html("th", { class: kind, scope: "col" }, order && onSort ? html("button", { onclick: () => onSort(order) }, title) : title);
  const cells = (row) => columns.map(({ title, kind, cell }) => html("td", { class: kind, "data-title": title }, cell(row)));
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, columns.map(head))),
    html("tbody", {}, rows.map((row) => html("tr", {}, cells(row)))),
  );
}

// A table that puts only one page of its rows in the document. `words(row)` is what a search looks through.
function pagedTable(columns, rows, words, pageSize) {
  if (rows.length <= pageSize && !columns.some((column) => column.order)) {
    return html("div", { class: "card scroll" }, table(columns, rows));
  }
  const body = html("div", { class: "scroll" });
  const place = span("faint");
  let matching = rows;
  let first = 0;
  let sortedBy;
  const turn = (pages) => () => show(first + pages * pageSize);
  const back = html("button", { class: "turn", "aria-label": "Previous page", onclick: turn(-1) }, "‹");
  const next = html("button", { class: "turn", "aria-label": "Next page", onclick: turn(1) }, "›");
  const search = html("input", { type: "search", placeholder: "Search", "aria-label": "Search", oninput: select });

  function select() {
    const wanted = search.value.toLowerCase().split(/\s+/);
    matching = rows.filter((row) => {
      const text = words(row).toLowerCase();
      return wanted.every((word) => text.includes(word));
    });
    if (sortedBy) matching.sort((left, right) => (sortedBy(right) ?? -1) - (sortedBy(left) ?? -1));
    show(0);
  }

  function sort(order) {
    sortedBy = order === sortedBy ? undefined : order;
    select();
  }

  function show(from) {
    first = from;
    const page = matching.slice(first, first + pageSize);
    body.replaceChildren(table(columns, page, sort));
    if (sortedBy) {
      const heading = body.querySelectorAll("th")[columns.findIndex((column) => column.order === sortedBy)];
      heading.setAttribute("aria-sort", "descending");
    }
    const range = `${number(first + 1)}–${number(first + page.length)} of ${number(matching.length)}`;
    place.textContent = page.length ? range : "Nothing matches";
    back.disabled = first === 0;
    next.disabled = first + pageSize >= matching.length;
  }

  show(0);
  return html("div", { class: "card" }, html("div", { class: "toolbar" }, search, place, back, next), body);
}
