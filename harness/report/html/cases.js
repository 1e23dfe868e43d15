// The matrix of ops against backends, and the cases behind its cells.
const toRow = ([closest, counts, [backend, op, type], text = "", remarks = []]) => ({ closest, counts, backend, op, type, text, remarks });
const overviewRows = report.overview.map(toRow);

// Only a filter or an open cell needs the rows of single cases.
let unpacked;
function caseRows() {
  const bytes = () => Uint8Array.from(atob(report.packedRows), (letter) => letter.charCodeAt(0));
  unpacked ??= new Response(new Blob([bytes()]).stream().pipeThrough(new DecompressionStream("deflate"))).json().then((all) => all.map(toRow));
  return unpacked;
}

const failuresOf = ({ counts }) => (counts.fail ?? 0) + (counts.crash ?? 0) + (counts.timeout ?? 0);

function together(rows) {
  const all = { counts: {}, closest: 0 };
  for (const row of rows) {
    all.closest = Math.max(all.closest, row.closest);
    for (const [status, samples] of Object.entries(row.counts)) all.counts[status] = (all.counts[status] ?? 0) + samples;
  }
  return all;
}

const countsText = (row) => [["failed", failuresOf(row)], ["passed", row.counts.pass],
  ...["known", "unsupported", "skipped", "inconclusive"].map((status) => [status, row.counts[status]])]
  .filter(([, samples]) => samples).map(([word, samples]) => `${count(samples)} ${word}`).join(", ");

const shareText = (row) => (!row.counts.pass || records[0].command === "support" ? "" : row.closest ? `${row.closest}%` : "exact");
const stateOf = (row) => (failuresOf(row) ? "failed" : row.counts.known ? "known" : row.counts.pass ? "passed" : "unjudged");

function remarkView([status, data, reason, replay]) {
  return html("div", { class: "remark" }, html("b", {}, `${status} ${data}`.trim()), ": ", reason, replay ? replayLine(replay) : "");
}

function casesView(rows) {
  const urgency = (row) => ["failed", "known", "unjudged", "passed"].indexOf(stateOf(row));
  const sorted = [...rows].sort((a, b) => urgency(a) - urgency(b) || b.closest - a.closest || a.text.length - b.text.length);
  const types = [...groupBy(rows.filter((row) => row.type), (row) => row.type)].map(([type, all]) => {
    const one = together(all);
    return html("span", { class: `chip ${stateOf(one)}`, title: countsText(one) }, `${type} ${failuresOf(one) ? "fails" : shareText(one) || "not judged"}`);
  });
  const view = (row) => [html("td", {}, html("code", {}, row.text), row.remarks.length ? paged(row.remarks, remarkView) : ""),
    html("td", { class: stateOf(row) }, countsText(row)), shareText(row)];
  return [html("p", {}, types), paged(sorted, view, (views) => table(["case", "samples", "share of limit"], views))];
}

// `isShown` is the filter, which the cases of an opened cell must pass too.
function matrixView(rows, isShown) {
  const columns = distinct(rows.map((row) => row.backend));
  const ops = [...groupBy(rows, (row) => row.op)].map(([op, all]) => ({ op, all, fails: all.some(failuresOf) }));
  ops.sort((a, b) => b.fails - a.fails || a.op.localeCompare(b.op));
  const cell = ({ op, all }, backend) => {
    const own = all.filter((row) => row.backend === backend);
    if (!own.length) return html("td", { class: "quiet" }, "not run");
    const sum = together(own);
    const button = html("button", { class: stateOf(sum), "aria-expanded": false, "aria-label": `${op} on ${backend}: ${countsText(sum)}` },
      html("span", {}, countsText(sum)), html("span", {}, shareText(sum)));
    const opened = html("tr", { class: "opened" });
    button.onclick = async () => {
      const opens = !opened.isConnected;
      button.setAttribute("aria-expanded", opens);
      if (!opens) return opened.remove();
      const cases = (await caseRows()).filter((row) => row.op === op && row.backend === backend && isShown(row));
      opened.replaceChildren(html("td", { colspan: columns.length + 1 }, html("h3", {}, `${op} on ${backend}`), casesView(cases)));
      button.closest("tr").after(opened);
    };
    return html("td", {}, button);
  };
  return [html("p", { class: "quiet" }, "Each cell counts samples, and opens into its cases. Its percentage is the error of the closest passing sample, as a share of that sample's limit."),
    html("div", { class: "matrix" }, table(["op", ...columns], ops.map((one) => [one.op, ...columns.map((backend) => cell(one, backend))])))];
}
