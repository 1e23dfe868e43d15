// The page: what is wrong, what was not tested, and then all the rest.
const [run, summary] = [records[0], records.at(-1)];

function failureView({ title, lines, replay, map }) {
  return html("section", {}, html("h3", {}, title),
    html("pre", {}, lines.filter((line) => line !== `replay: ${replay}`).join("\n")), map.length ? heatMap(map) : [], replay ? replayLine(replay) : "");
}

function findingView({ title, lines, example }, index) {
  return html("details", { class: "finding", ...(index === 0 && summary.findings.length === 1 ? { open: "" } : {}) },
    html("summary", {}, html("b", { class: "bad" }, title), lines.map((line) => html("div", {}, line))), failureView(example));
}

function gapText(status, samples) {
  const [noun, fail, are] = samples === 1 ? ["sample", "fails", "is"] : ["samples", "fail", "are"];
  return `${count(samples)} ${noun} ${status === "known" ? `${fail}, as --known expects` : `${are} ${status}`}`;
}

function gapsView(gaps) {
  const opsText = (ops) => (ops.length > 6 ? `${ops.slice(0, 5).join(", ")} and ${ops.length - 5} more` : ops.join(", "));
  const sorted = [...gaps].sort((a, b) => b.samples - a.samples);
  return [...groupBy(sorted, (gap) => gap.status)].map(([status, all]) => html("details", { class: "gaps" },
    html("summary", {}, `${gapText(status, all.reduce((sum, gap) => sum + gap.samples, 0))}, in `,
      opsText(distinct(all.flatMap((gap) => gap.ops)))),
    paged(all, (gap) => [gap.reason, gap.backend, opsText(gap.ops), count(gap.samples)], (rows) => table(["why", "backend", "ops", "samples"], rows))));
}

function opsLeftOut() {
  const absent = report.ops.filter((op) => !overviewRows.some((row) => row.op === op));
  if (run.command !== "test" || !absent.length) return [];
  return [html("details", {}, html("summary", {}, `${absent.length} of the ${report.ops.length} ops of test-ops were not in this run`), html("p", {}, absent.join(", ")))];
}

const notices = (all) => html("pre", {}, all.map((record) => record.notice).join(""));
const chosen = (id) => document.getElementById(id).value.trim();

let draws = 0;
async function draw() {
  const turn = ++draws;
  const words = chosen("search").toLowerCase().split(/\s+/).filter(Boolean);
  const passes = (backend, ...texts) =>
    (!chosen("backend") || !backend || backend === chosen("backend")) && words.every((word) => texts.some((text) => text?.toLowerCase().includes(word)));
  const isShown = (row) => passes(row.backend, row.text, row.type, ...Object.keys(row.counts));
  const rows = (words.length ? await caseRows() : overviewRows).filter(isShown);
  if (turn !== draws) return;

  const shown = records.filter((record) => passes(record.backend, record.case, record.text, record.data));
  const ofType = (type) => shown.filter((record) => record.type === type);
  const failingOps = distinct(rows.filter(failuresOf).map((row) => row.op));
  const findings = summary.findings.filter(({ backend, title, lines, example }) =>
    passes(backend, title, example.title, ...lines) || (failingOps.includes(example.op) && rows.some((row) => row.backend === backend && failuresOf(row))));
  const gaps = report.gaps.filter((gap) => passes(gap.backend, gap.reason, gap.status, ...gap.ops));
  const unreadable = ofType("unreadable");
  const untested = [...opsLeftOut(), ...gapsView(gaps), ...(unreadable.length ? [paged(unreadable, (record) => notices([record]))] : [])];
  const section = (title, items, view) => (items.length ? [html("h2", {}, title), view(items)].flat() : []);
  document.getElementById("main").replaceChildren(
    ...section("What is wrong", [...findings.map((finding) => (i) => findingView(finding, i)),
      ...shown.flatMap((record) => record.failure_views ?? []).map((failure) => () => failureView(failure))], (all) => paged(all, (view, i) => view(i))),
    ...section("What was not tested", untested, (all) => all),
    ...section("Error distributions", [...groupBy(ofType("sweep"), (sweep) => `${sweep.case}  ${sweep.data}`)], (all) => paged(all, sweepView)),
    ...section("Times", ofType("perf"), perfTable),
    ...section("Details", shown.filter((record) => record.notice && record.type !== "unreadable"), notices),
    ...section("Layers", records.filter((record) => record.layers?.length), layerCharts),
    ...section("Ops and backends", rows, (all) => matrixView(all, isShown)),
    ...(words.length && !rows.length ? [html("p", { class: "quiet" }, "No case matches the filter.")] : []));
}

document.getElementById("header").append(
  html("h1", { class: summary.exit ? "bad" : "good" }, `test-ops ${run.command ?? ""}: ${summary.exit ? "failed" : "passed"}`),
  html("p", {}, summary.text),
  ...summary.warnings.map((warning) => html("p", { class: "warning" }, warning)),
  ...(run.notes ?? []).map((note) => html("p", { class: "quiet" }, `note: ${note}`)),
  ...(run.devices ?? []).map((device) => html("p", { class: "quiet" },
    `${device.backend}: ${device.description ?? device.problem}${device.details?.version ? `, version ${device.details.version}` : ""}`)));
document.getElementById("backend").append(...backends.map((value) => html("option", {}, value)));
document.querySelector("nav").oninput = draw;
draw();
