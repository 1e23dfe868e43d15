// The views of sweeps, times, error maps and watched models.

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
  const verdict = (failed, text) => html("td", { class: failed ? "bad" : "good" }, html("b", {}, text));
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

function heatMap(map) {
  const size = 12;
  const cells = map.flatMap((row, j) => [...row].map((digit, i) => svg("rect", { x: i * size, y: j * size, width: size - 1, height: size - 1,
    fill: digit === "0" ? "#e6eaf0" : `hsl(${Math.max(48 - 12 * digit, 0)} 85% ${66 - 4 * digit}%)` })));
  return [svg("svg", { width: map[0].length * size, height: map.length * size, role: "img", "aria-label": "error map" }, cells),
    html("p", { class: "quiet" }, "Across: the output's first dimension. Down: the others. Grey is within the limit; darker is further over it.")];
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

// One bar for each layer, on a scale of decades.
function layerChart(title, layers, key, mark) {
  const shown = layers.filter((layer) => layer[key] > 0);
  if (!shown.length) return "";
  const decades = [...shown.map((layer) => layer[key]), ...(mark ? [mark.at] : [])].map(Math.log10);
  const [low, high] = [Math.floor(Math.min(...decades) - 0.1), Math.ceil(Math.max(...decades))];
  const [left, right, top, bottom] = [62, 550, 30, 220];
  const y = (at) => bottom - ((at - low) / (high - low)) * (bottom - top);
  const step = (right - left) / layers.length;
  const node = svg("svg", { viewBox: "0 0 570 258", role: "img", "aria-label": title },
    svg("text", { x: left, y: 14, "font-weight": 700 }, title), svg("text", { x: (left + right) / 2, y: 254, "text-anchor": "middle" }, "layer"));
  for (let at = low; at <= high; at += Math.ceil((high - low) / 8)) {
    node.append(svg("line", { x1: left, x2: right, y1: y(at), y2: y(at), stroke: "#e6eaf0" }),
      svg("text", { x: left - 5, y: y(at) + 4, "text-anchor": "end" }, `1e${at}`));
  }
  layers.forEach((layer, i) => {
    const [x, value] = [left + i * step, layer[key]];
    if (i % Math.ceil(layers.length / 16) === 0) node.append(svg("text", { x: x + step / 2, y: 236, "text-anchor": "middle" }, `${layer.layer}`));
    if (!(value > 0)) return;
    node.append(svg("rect", { x: x + 0.1 * step, width: 0.8 * step, y: y(Math.log10(value)), height: bottom - y(Math.log10(value)), fill: palette[0] },
      svg("title", {}, `${layer[`${key}_node`]}: ${value.toPrecision(3)}`)));
  });
  if (mark) {
    const at = y(Math.log10(mark.at));
    node.append(svg("line", { x1: left, x2: right, y1: at, y2: at, stroke: limitColour }),
      svg("text", { x: right, y: at - 4, fill: limitColour, "text-anchor": "end" }, mark.label));
  }
  return node;
}

function layerCharts([{ layers }]) {
  return html("div", { class: "charts" }, layerChart("Largest value in each layer", layers, "largest", { at: 65504, label: "f16 ends here" }),
    layerChart("Most precision lost in each layer (NMSE)", layers, "nmse"));
}
