// The charts that a run and a comparison share. `runs` has one result, or one for each fusion level.

// Paul Tol's muted scheme, in an order in which neighbours differ in grey too.
const kPartColours = [
  '#332288',
  '#88ccee',
  '#117733',
  '#ddcc77',
  '#882255',
  '#44aa99',
  '#aa4499',
  '#cccccc',
  '#cc6677',
  '#555555',
  '#999933',
];
const kCauses = {
  compute: ['compute', 0],
  overhead: ['overhead', 1],
  dependency: ['dependency', 5],
  bus: ['bus', 2],
  barrier: ['barrier', 10],
  dma: ['DMA', 3],
  memory: ['direct memory', 4],
  mpe: ['MPE', 6],
  idle: ['idle', 7],
  launch: ['launch and join', 8],
  fetch: ['instruction fetch', 9],
  issue: ['issuing', 0],
  library: ['libc and libm', 6],
};
const causeName = cause => kCauses[cause]?.[0] ?? cause;
const kLevelColours = {none: kThreeColours[2], operator: kThreeColours[1], primitive: kThreeColours[0]};
const kMostBars = 20;

const dramBytes = part => part.dram_read_bytes + part.dram_write_bytes;
const secondsOf = (run, cycles) => cycles / run.config.clock;
/** Words about the fusion level, which an athread program does not have. */
const fusionNote = (run, words) => (run.profile ? '' : words);
const levelLabels = runs => runs.map(run => fusionNote(run, run.fusion));
const levelSeries = runs => runs.map(run => ({name: run.fusion, colour: kLevelColours[run.fusion]}));
const nodesText = ({nodes, ops}) => nodes.map((node, i) => (ops[i] ? `${node} (${ops[i]})` : node)).join(', ');
/** A kernel or a group. Several may begin with one node, so the label has its row in the table too. */
const groupLabel = ({nodes}, index) => `#${index + 1} ${nodes[0]}${nodes.length > 1 ? ` + ${nodes.length - 1}` : ''}`;

/** The indices of the items that rank highest, best first. */
const highest = (items, rank) => [...items.keys()].sort((a, b) => rank(items[b]) - rank(items[a])).slice(0, kMostBars);

/**
 * A stacked bar for each of `bars`, which has a `label`, `parts` by key, and perhaps a longer `name` and a `total`.
 * `styleOf(key)` gives a part's series, and `unitOf` the unit for a value.
 */
function partsChart({bars, quantity, unitOf, styleOf, thickness}, width) {
  const totals = bars.map(bar => sum(Object.values(bar.parts)));
  const unit = unitOf(
    most(
      bars
        .flatMap(bar => Object.values(bar.parts))
        .concat(totals)
        .map(Math.abs),
    ),
  );
  const keys = distinct(bars.flatMap(bar => Object.keys(bar.parts))).filter(key => bars.some(bar => bar.parts[key]));
  const series = keys.map(styleOf);
  const rows = bars.flatMap(({label, name = label, parts}, bar) =>
    keys.map((key, i) => ({
      bar,
      series: i,
      value: (parts[key] ?? 0) / unit.size,
      tip: `${name}\n${series[i].name}: ${unitOf(parts[key] ?? 0).text} of ${unitOf(totals[bar]).text}`.trim(),
    })),
  );
  return barChart(
    {
      labels: bars.map(bar => bar.label),
      rows: stacked(rows),
      series,
      thickness,
      title: withUnit(quantity, unit.name),
      totals: bars.map((bar, i) => bar.total ?? unitOf(totals[i]).text),
    },
    width,
  );
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, v]) => [key, change(v, key)]));

/** `bars` have `parts` in cycles, by cause. */
const causesChart = (run, bars, thickness, width) =>
  partsChart(
    {
      bars: bars.map(bar => ({...bar, parts: mapValues(bar.parts, cycles => secondsOf(run, cycles))})),
      thickness,
      quantity: 'Time',
      unitOf: timeUnit,
      styleOf: cause => ({name: causeName(cause), colour: kPartColours[kCauses[cause]?.[1]]}),
    },
    width,
  );

function cyclesChart(runs) {
  const bars = runs.map((run, i) => ({
    label: levelLabels(runs)[i],
    parts: mapValues(run.kernels[0].breakdown, (_, cause) => run[`cycles_${cause}`]),
  }));
  return fixedChart(
    'Where the cycles go',
    [`The mean over all CPEs${runs[0].profile ? ' of the core groups that were used' : ''}.`],
    width => causesChart(runs[0], bars, 32, width),
  );
}

function phaseCharts(runs) {
  const phases = ['forward', 'backward', 'update'];
  const secondsIn = (run, phase) => secondsOf(run, sum(run.kernels.filter(k => k.phase === phase).map(k => k.cycles)));
  const bars = runs.map(run => ({
    label: run.fusion,
    parts: Object.fromEntries(phases.map(p => [p, secondsIn(run, p)])),
  }));
  return only(
    bars.some(({parts}) => parts.backward || parts.update),
    () =>
      fixedChart('Time by phase', ['A kernel counts for the phase of its last node.'], width =>
        partsChart(
          {
            bars,
            quantity: 'Time',
            unitOf: timeUnit,
            thickness: 32,
            styleOf: phase => ({name: phase, colour: kThreeColours[phases.indexOf(phase)]}),
          },
          width,
        ),
      ),
  );
}

const energyParts = run =>
  Object.fromEntries(
    Object.keys(run)
      .filter(key => key.startsWith('joules_'))
      .map(key => [key.slice('joules_'.length), run[key]]),
  );
const energyPartName = part => (['ldm', 'dma', 'dram', 'mpe'].includes(part) ? part.toUpperCase() : part);
const energyBars = (run, bars, quantity, width) =>
  partsChart(
    {
      bars,
      quantity,
      unitOf: energyUnit,
      thickness: 32,
      styleOf: part => ({
        name: energyPartName(part),
        colour: kPartColours[Object.keys(energyParts(run)).indexOf(part)],
      }),
    },
    width,
  );

function energyChart(runs) {
  const bars = runs.map((run, i) => ({label: levelLabels(runs)[i], parts: energyParts(run)}));
  return fixedChart('Where the energy goes', ['Of the chip and its DRAM.'], width =>
    energyBars(runs[0], bars, 'Energy', width),
  );
}

/** The resources that were busy at all, busiest first. */
const resourcesOf = runs =>
  Object.keys(runs[0].utilisation)
    .filter(name => runs.some(run => run.utilisation[name] > 0))
    .sort((a, b) => runs.at(-1).utilisation[b] - runs.at(-1).utilisation[a]);

function utilisationChart(runs) {
  const labels = resourcesOf(runs);
  const rows = labels.flatMap((name, bar) =>
    runs.map((run, series) => ({
      bar,
      series,
      value: 100 * run.utilisation[name],
      note: percent(run.utilisation[name]),
      tip: `${name}${fusionNote(run, ` at fusion level ${run.fusion}`)}: busy ${percent(run.utilisation[name])}`,
    })),
  );
  return fixedChart(
    'Utilisation',
    ['The share of the run in which each kind of resource was busy, on average.'],
    width =>
      barChart(
        {
          labels,
          rows,
          series: levelSeries(runs),
          title: 'Busy (%)',
          extent: 100,
          grouped: true,
          thickness: runs.length > 1 ? 11 : 16,
        },
        width,
      ),
  );
}

/** Consecutive kernels, joined until a stretch is long enough to be seen. */
function stretchesOf({kernels}) {
  const shortest = sum(kernels.map(kernel => kernel.cycles)) / 200;
  const stretches = [];
  let reached = 0;
  kernels.forEach((kernel, index) => {
    const last = stretches.at(-1);
    if (!last || last.cycles >= shortest || kernel.cycles >= shortest)
      stretches.push({start: reached, cycles: 0, index, kernels: []});
    stretches.at(-1).kernels.push(kernel);
    stretches.at(-1).cycles += kernel.cycles;
    reached += kernel.cycles;
  });
  return stretches.filter(stretch => stretch.cycles > 0);
}

function utilisationStrips(run, labels, width) {
  const unit = timeUnit(run.seconds);
  const place = cycles => secondsOf(run, cycles) / unit.size;
  const cells = stretchesOf(run).flatMap(({start, cycles, index, kernels}) =>
    labels.map((name, bar) => {
      const share = sum(kernels.map(kernel => kernel.utilisation[name] * kernel.cycles)) / cycles;
      const more = kernels.length > 1 ? ` and the next ${counted(kernels.length - 1, 'kernel')}` : '';
      return {
        bar,
        share,
        from: place(start),
        to: place(start + cycles),
        tip: `${groupLabel(kernels[0], index)}${more}\n${name}: busy ${percent(share)}`,
      };
    }),
  );
  return stripChart(
    {labels, cells, title: withUnit('Time, kernel after kernel', unit.name), seriesTitle: 'Busy'},
    width,
  );
}

/** A chart of one of the runs, at first the last. `draw` takes the run and the width. */
const levelChart = (runs, title, draw) => ({
  title,
  choices: [choice('Fusion', levelLabels(runs), runs.length - 1)],
  draw: ([level], width) => draw(runs[level], width),
});

const utilisationOverTime = runs =>
  levelChart(runs, 'Utilisation over time', (run, width) => ({
    notes: [`The mean in each kernel${fusionNote(run, `, at fusion level ${run.fusion}`)}.`],
    specification: utilisationStrips(run, resourcesOf(runs), width),
  }));

function rooflines(runs) {
  const points = runs.flatMap((run, series) =>
    run.kernels.flatMap((kernel, index) => {
      const [x, y] = [(2 * kernel.macs) / dramBytes(kernel), (2e-9 * kernel.macs) / secondsOf(run, kernel.cycles)];
      return only(kernel.macs > 0 && dramBytes(kernel) > 0, () => ({
        x,
        y,
        series,
        size: 46 + 70 * (runs.length - 1 - series), // a kernel that is the same at every level shows at each
        tip: `#${index + 1} ${nodesText(kernel)}\n${run.fusion}: ${digits(y)} GFLOPS at ${digits(x, 3)} FLOP/B`,
      }));
    }),
  );
  const [peak, bandwidth] = [runs[0].peak_gflops, runs[0].peak_dram_bytes_per_second / 1e9];
  const xs = points.map(point => point.x).concat(peak / bandwidth);
  const [left, right] = [least(xs) / 2, most(xs) * 2];
  const bottom = least(points.map(point => point.y).concat(left * bandwidth)) / 1.5;
  return only(points.length > 0, () =>
    fixedChart('Roofline', ['Each kernel with a convolution or a matrix product, launch included.'], width =>
      scatterChart(
        {
          points,
          series: levelSeries(runs),
          guides: [
            {
              through: [
                [left, left * bandwidth],
                [peak / bandwidth, peak],
                [right, peak],
              ],
            },
          ],
          x: {title: 'Intensity (FLOP per DRAM byte)', domain: [left, right], log: true},
          y: {title: 'Performance (GFLOPS)', domain: [bottom, peak * 1.5], log: true},
        },
        width,
      ),
    ),
  );
}

function kernelsChart(run) {
  const shown = highest(run.kernels, kernel => kernel.cycles).sort(ascending);
  const which =
    shown.length < run.kernels.length ? `The ${shown.length} longest of ${count(run.kernels.length)}` : 'All';
  const bars = shown.map(i => ({
    label: groupLabel(run.kernels[i], i),
    name: `#${i + 1} ${nodesText(run.kernels[i])}`,
    parts: run.kernels[i].breakdown,
  }));
  return fixedChart(
    'Time per kernel',
    [
      `${which}, ${fusionNote(run, `at fusion level ${run.fusion}, `)}in order, by ` +
        `${run.profile ? 'slave function' : 'first node'}.`,
    ],
    width => causesChart(run, bars, bars.length > 8 ? 13 : 22, width),
  );
}
