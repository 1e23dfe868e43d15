// The report's data, and the small parts that every view is made of.
const report = JSON.parse(document.getElementById("report").textContent);
const records = report.records;
const palette = ["#1565c0", "#e06c00", "#2e7d32", "#7b1fa2", "#00838f", "#6d4c41"];
const limitColour = "#b3261e";
const distinct = (values) => [...new Set(values)].filter(Boolean);
const backends = distinct([...report.overview.map(([, , [backend]]) => backend), ...records.map((record) => record.backend)]);
const colourOf = (backend) => palette[backends.indexOf(backend) % palette.length];
const figure = (value) => (value == null ? "" : value === 0 ? "0" : value.toExponential(1));
const count = (value) => value.toLocaleString("en");

// Text is only ever appended as text, never parsed as markup.
function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2));
  return node;
}
const html = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function table(header, rows) {
  const cell = (value) => (value instanceof HTMLTableCellElement ? value : html("td", {}, value));
  return html("div", { class: "scroll" },
    html("table", {}, html("tr", {}, header.map((name) => html("th", {}, name))),
      rows.map((row) => html("tr", {}, row.map(cell)))));
}

function replayLine(command) {
  const code = html("code", {}, command);
  const button = html("button", {}, "Copy");
  button.onclick = () => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(command);
  };
  return html("p", {}, button, code);
}

// Shows a long list a page at a time. `wrap` gets the views of one page.
function paged(items, view, wrap = (views) => views) {
  const pageSize = 100;
  const page = (from) => {
    const left = items.length - from - pageSize;
    const more = html("button", {}, `Show more (${count(left)} left)`);
    more.onclick = () => more.replaceWith(page(from + pageSize));
    return html("div", {}, wrap(items.slice(from, from + pageSize).map(view)), left > 0 ? more : "");
  };
  return page(0);
}
