"use strict";

const records = JSON.parse(document.getElementById("records").textContent);
const palette = ["#1565c0", "#e06c00", "#2e7d32", "#7b1fa2", "#00838f", "#6d4c41"];
const limitColour = "#b3261e";
const mostShown = 100;
const distinct = (values) => [...new Set(values)].filter(Boolean);
const backends = distinct(records.map((record) => record.backend));
const colourOf = (backend) => palette[backends.indexOf(backend) % palette.length];
const figure = (value) => (value == null ? "" : value === 0 ? "0" : value.toExponential(1));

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

// Both axes are in decades.
function logChart(title, xRange, yRange, yLabel) {
  const [left, right, top, bottom] = [62, 550, 44, 260];
  const x = (at) => left + ((at - xRange[0]) / (xRange[1] - xRange[0])) * (right - left);
  const y = (at) => bottom - ((Math.max(at, yRange[0]) - yRange[0]) / (yRange[1] - yRange[0])) * (bottom - top);
  const node = svg("svg", { viewBox: "0 0 570 298", role: "img", "aria-label": title },
    svg("text", { x: left, y: 14, "font-weight": 700 }, title),
    svg("text", { x: (left + right) / 2, y: 294, "text-anchor": "middle" }, "NMSE"));
  const rule = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2, stroke: "#e6eaf0" });
  for (let at = xRange[0]; at <= xRange[1]; at += Math.ceil((xRange[1] - xRange[0]) / 9)) {
    node.append(rule(x(at), top, x(at), bottom), svg("text", { x: x(at), y: 276, "text-anchor": "middle" }, `1e${at}`));
  }
  for (let at = yRange[1]; at >= yRange[0]; at--) {
    node.append(rule(left, y(at), right, y(at)), svg("text", { x: left - 5, y: y(at) + 4, "text-anchor": "end" }, yLabel(at)));
  }
  return {
    node,
    curve(points, stroke, dashed) {
      node.append(svg("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" "), stroke,
        fill: dashed ? "none" : stroke, "fill-opacity": 0.08, "stroke-width": dashed ? 1.5 : 2, "stroke-dasharray": dashed ? "4 3" : "none" }));
    },
    mark(at, label) {
      node.append(svg("line", { x1: x(at), x2: x(at), y1: top - 4, y2: bottom, stroke: limitColour, "stroke-width": 2 }),
        svg("text", { x: x(at), y: top - 9, fill: limitColour, "text-anchor": "middle" }, label));
    },
  };
}

// The records have 100 bins to a decade; ten are drawn as one step.
function histogramSteps(histogram) {
  const steps = groupBy(histogram.bins, ([bin]) => Math.floor(bin / 10));
  return [...steps].flatMap(([step, bins]) => {
    const height = Math.log10(bins.reduce((sum, [, count]) => sum + count, 0) / histogram.count);
    const [from, to] = [step / 10, (step + 1) / 10];
    return [steps.has(step - 1) ? [] : [[from, -99]], [[from, height], [to, height]], steps.has(step + 1) ? [] : [[to, -99]]].flat();
  });
}

function tailCurve(histogram) {
  let above = histogram.count - histogram.zeros;
  const points = histogram.bins.flatMap(([bin, count]) => {
    const before = above;
    above -= count;
    return [before, above].map((left) => [bin / 100, Math.log10(left / histogram.count)]);
  });
  return points.length ? [[points[0][0], -99], ...points] : [];
}

function sweepCharts(sweeps) {
  const limit = sweeps[0].limit.nmse;
  const bins = sweeps.flatMap(({ histograms }) => [...histograms.nmse.bins, ...histograms.threshold.bins]);
  const decades = bins.map(([bin]) => bin / 100).concat(limit > 0 ? [Math.log10(limit)] : []);
  if (!bins.length) return html("p", { class: "quiet" }, "No sample had any error.");
  const xRange = [Math.floor(Math.min(...decades)), Math.floor(Math.max(...decades)) + 1];
  const yRange = [-Math.log10(Math.max(...sweeps.map((sweep) => sweep.samples))) - 0.3, 0];
  const oneIn = (at) => (at === 0 ? "all" : at > -4 ? `1/${10 ** -at}` : `1e${at}`);
  const shares = logChart("Share of samples: errors (solid), their own thresholds (dashed)", xRange, yRange, oneIn);
  const tails = logChart("Share of runs that a fixed limit would fail", xRange, yRange, oneIn);
  for (const { backend, histograms } of sweeps) {
    shares.curve(histogramSteps(histograms.nmse), colourOf(backend));
    shares.curve(histogramSteps(histograms.threshold), colourOf(backend), true);
    tails.curve(tailCurve(histograms.nmse), colourOf(backend));
  }
  if (limit > 0) [shares, tails].forEach((chart) => chart.mark(Math.log10(limit), `fixed limit ${figure(limit)}`));
  return html("div", { class: "charts" }, shares.node, tails.node);
}

function sweepView([title, sweeps]) {
  const verdict = (count, text) => html("td", { class: count ? "bad" : "good" }, html("b", {}, text));
  const rows = sweeps.map((sweep) => {
    const { over, interval } = sweep.limit;
    const rate = over ? `fails 1 run in ${Math.round(sweep.histograms.nmse.count / over)}` : "failed none";
    const fixed = verdict(over, rate);
    fixed.title = `95% interval: ${figure(interval[0])} to ${figure(interval[1])}`;
    return [html("b", { style: `color:${colourOf(sweep.backend)}` }, `■ ${sweep.backend}`), sweep.samples.toLocaleString("en"), fixed,
      verdict(sweep.failures, sweep.failures ? `failed ${sweep.failures}` : "failed none"), `${(100 * sweep.closest).toPrecision(2)}% of its threshold`,
      figure(sweep.model?.p50), ...["p50", "p99", "p99.9", "max"].map((key) => figure(sweep.nmse[key]))];
  });
  return html("section", {}, html("h3", {}, title),
    table(["backend", "samples", `fixed limit ${figure(sweeps[0].limit.nmse)}`, "each sample's threshold", "closest sample", "model", "p50", "p99", "p99.9", "max"], rows),
    sweepCharts(sweeps),
    html("details", {}, html("summary", {}, "Replay the worst samples"),
      sweeps.flatMap((sweep) => sweep.worst_samples.map((worst) => replayLine(worst.replay)))));
}

function marginCell(results) {
  const failed = (result) => result.failure_texts || result.failures;
  const judged = results.filter((result) => result.status === "pass" || result.counts?.pass);
  if (results.some(failed)) return html("td", { style: `background:${limitColour};color:#fff` }, "FAIL");
  if (!judged.length) return results.length ? "–" : "";
  const used = (result) => result.closest ?? (result.threshold ? result.nmse / result.threshold : 0);
  const closest = judged.reduce((a, b) => (used(b) > used(a) ? b : a));
  const margin = 1 / used(closest);
  const hue = 45 + 85 * Math.min(Math.log10(margin), 1);
  return html("td", { style: `background:hsl(${hue} 65% 82%)`, title: `${closest.case} ${closest.data}` },
    margin === Infinity ? "exact" : margin >= 1000 ? ">999×" : `${Number(margin.toPrecision(2))}×`);
}

function marginGrid(results) {
  const typeOf = (result) => result.case.match(/type\w*=(\w+)/)?.[1] ?? "";
  const columns = [...groupBy(results, (result) => `${result.backend} ${result.op}`)].map(([name, all]) => [name, groupBy(all, typeOf)]);
  const rows = distinct(results.map(typeOf)).map((type) => [type, ...columns.map(([, byType]) => marginCell(byType.get(type) ?? []))]);
  return [html("p", { class: "quiet" }, "The threshold over the NMSE, for the sample that came closest. Point at a cell to see its case."),
    table(["type", ...columns.map(([name]) => name)], rows)];
}

function heatMap(map) {
  const size = 12;
  const cells = map.flatMap((row, j) => [...row].map((digit, i) => svg("rect", { x: i * size, y: j * size, width: size - 1, height: size - 1,
    fill: digit === "0" ? "#e6eaf0" : `hsl(${Math.max(48 - 12 * digit, 0)} 85% ${66 - 4 * digit}%)` })));
  return [svg("svg", { width: map[0].length * size, height: map.length * size, role: "img", "aria-label": "error map" }, cells),
    html("p", { class: "quiet" }, "Across: the output's first dimension. Down: the others. Grey is within the limit; darker is further over it.")];
}

function failureView({ title, lines, replay, map }) {
  return html("section", { class: "failure" }, html("h3", { class: "bad" }, title),
    html("pre", {}, lines.filter((line) => line !== `replay: ${replay}`).join("\n")), map.length ? heatMap(map) : [], replayLine(replay));
}

function perfTable(timings) {
  const rows = [...groupBy(timings, (timing) => timing.case)].flatMap(([name, group]) => group.map((timing, i) => {
    const share = timing.microseconds / Math.max(...group.map((one) => one.microseconds));
    return [i ? "" : html("code", {}, name), timing.backend, timing.microseconds.toFixed(1),
      html("div", { style: "width:120px" }, html("div", { style: `height:10px;width:${100 * share}%;background:${colourOf(timing.backend)}` })),
      `±${(100 * timing.spread).toFixed(1)}%`, timing.gb_per_s.toFixed(0), timing.flops ? (timing.flops / 1e9).toFixed(0) : "",
      i ? `${(timing.microseconds / group[0].microseconds).toFixed(2)}×` : ""];
  }));
  return table(["case", "backend", "µs", "", "spread", "GB/s", "GFLOP/s", "time over the first's"], rows);
}

function firstOf(items, view) {
  const more = items.length - mostShown;
  return [...items.slice(0, mostShown).map(view), html("p", { class: "quiet" }, more > 0 ? `Filter to see the other ${more}.` : "")];
}

const notices = (all) => html("pre", {}, all.map((record) => record.notice).join(""));

function draw() {
  const chosen = (id) => document.getElementById(id).value;
  const matches = (record, key) => !chosen(key) || !record[key] || record[key] === chosen(key);
  const shown = records.filter((record) => matches(record, "backend") && matches(record, "data") && (record.case ?? record.text ?? "").includes(chosen("search")));
  const ofType = (...types) => shown.filter((record) => types.includes(record.type));
  const section = (title, items, view) => (items.length ? [html("h2", {}, title), view(items)].flat() : []);
  document.getElementById("main").replaceChildren(
    ...section("Error distributions", [...groupBy(ofType("sweep"), (sweep) => `${sweep.case}  ${sweep.data}`)], (all) => firstOf(all, sweepView)),
    ...section("Times", ofType("perf"), perfTable),
    ...section("Margin left", ofType("result", "sweep"), marginGrid),
    ...section("Details", shown.filter((record) => record.notice && record.type !== "unreadable"), notices),
    ...section("Failures", shown.flatMap((record) => record.failure_texts ?? []), (all) => firstOf(all, failureView)),
    ...section("Unreadable cases", ofType("unreadable"), (all) => firstOf(all, (record) => notices([record]))));
}

const [run, summary] = [records[0], records.at(-1)];
document.getElementById("header").append(
  html("h1", { class: summary.exit ? "bad" : "good" }, `test-ops ${run.command ?? ""}: ${summary.exit ? "failed" : "passed"}`),
  html("p", {}, summary.text),
  ...summary.warnings.map((warning) => html("p", { class: "bad" }, warning)),
  html("p", { class: "quiet" }, (run.devices ?? []).map((device) => `${device.backend}: ${device.description ?? device.problem}`).join(" · ")));
for (const key of ["backend", "data"]) {
  document.getElementById(key).append(...distinct(records.map((record) => record[key])).map((value) => html("option", {}, value)));
}
document.querySelector("nav").oninput = draw;
draw();
