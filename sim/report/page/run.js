// The page of one run, and the charts that a comparison shares with it.
const kCauses = {
  compute: ['compute', '#2f6db5'],
  overhead: ['overhead', '#7fabdb'],
  dependency: ['dependency', '#bcd4ee'],
  bus: ['bus', '#3a9d6b'],
  barrier: ['barrier', '#9ad1b4'],
  dma: ['DMA', '#e8842c'],
  memory: ['direct memory', '#f3bd8c'],
  mpe: ['MPE', '#8a63b8'],
  idle: ['idle', '#c5cbd3'],
  launch: ['launch and join', '#c8474d'],
  fetch: ['instruction fetch', '#b3a829'],
  issue: ['issuing', '#2f6db5'],
  library: ['libc and libm', '#8a63b8'],
};
const causeStyle = cause => kCauses[cause] ?? [cause];
const kLevelColours = {none: '#9aa4b0', operator: '#e8842c', primitive: '#2f6db5'};
const kMostBars = 20;

const dramBytes = part => part.dram_read_bytes + part.dram_write_bytes;
const secondsOf = (run, cycles) => cycles / run.config.clock;
const bottleneckText = ({bottleneck, utilisation}) =>
  (bottleneck ? `${bottleneck}\u00a0${percent(utilisation[bottleneck])}` : '');
/** Words about the fusion level, which an athread program does not have. */
const fusionNote = (run, words) => (run.profile ? '' : words);
const groupLabel = ({nodes}) => `${clip(nodes[0], 26)}${nodes.length > 1 ? ` + ${nodes.length - 1}` : ''}`;

function describeChip(run) {
  const {core_groups: groups, mesh, cpe} = run.config;
  const kind = run.profile ? 'An athread program' : `Batch ${run.batch}, ${run.dtype}, ${run.mode} mode`;
  return `${kind}. ${groups} × ${mesh.rows} × ${mesh.columns} CPEs with ` +
         `${digits(cpe.ldm / 1024)} KiB of LDM; peak ${digits(run.peak_gflops, 5)} GFLOPS and ` +
         `${byteUnit(run.peak_dram_bytes_per_second).text}/s. swsim ${run.version}.`;
}

const timeRangeNote = run => run.seconds_range && `range ${timeRange(run.seconds_range)}`;

function describeRanges({uncertainty}) {
  if (!uncertainty) return [];
  const held = uncertainty.held.length > 0 ? ` Set, so not varied: ${uncertainty.held.join(', ')}.` : '';
  return ['A range is meant to hold nine measurements in ten, of this very program on silicon. It spans ' +
          `${uncertainty.seconds.length} sets of parameters, and is widened by their cross-validated error.${held}`];
}

function checkFigures(runs) {
  if (!runs[0].check) return [];
  const error = most(runs.map(run => run.check.max_error ?? Infinity));
  return [['Check', runs.every(run => run.check.passed) ? 'passed' : 'FAILED', `largest error ${error.toExponential(1)}`]];
}

/** The longest of `items`, in their own order. */
function longest(items, cycles) {
  const kept = new Set([...items].sort((a, b) => cycles(b) - cycles(a)).slice(0, kMostBars));
  return items.filter(item => kept.has(item));
}

/** A bar for each breakdown, in time. */
function causesChart(run, labels, breakdowns, thickness) {
  const totals = breakdowns.map(breakdown => sum(Object.values(breakdown)));
  const unit = timeUnit(secondsOf(run, most(totals)));
  const causes = distinct(breakdowns.flatMap(Object.keys))
    .filter(cause => breakdowns.some(breakdown => breakdown[cause] > 0));
  const rows = breakdowns.flatMap((breakdown, bar) => causes.filter(cause => cause in breakdown).map(cause => ({
    bar, series: causeStyle(cause)[0], value: secondsOf(run, breakdown[cause]) / unit.size,
    tip: `${causeStyle(cause)[0]}: ${count(breakdown[cause])} cycles, ${percent(breakdown[cause] / totals[bar])}`})));
  return barChart({labels, rows, thickness, series: causes.map(causeStyle), title: `Time (${unit.name})`,
                   notes: totals.map(total => timeUnit(secondsOf(run, total)).text)});
}

function addCauses(runs) {
  const breakdownOf = run => Object.fromEntries(
    Object.keys(run.kernels[0]?.breakdown ?? {}).map(cause => [cause, run[`cycles_${cause}`]]));
  addChart('Where the cycles go', `The mean over all CPEs${runs[0].profile ? ' of the core groups that were used' : ''}.`,
           runs.length === 1)
    .draw(causesChart(runs[0], runs.map(run => fusionNote(run, run.fusion)), runs.map(breakdownOf), 44));
}

/** A chart of one of the runs, at first the last. */
function addLevelChart(runs, title, note, specification) {
  const chart = addChart(title, note);
  const draw = () => chart.draw(specification(runs[level.index]));
  const level = chooser('Fusion', runs.map(run => run.fusion), runs.length - 1, draw);
  if (runs.length > 1) chart.controls.append(level.element);
  draw();
}

function addUtilisation(runs) {
  addLevelChart(runs, 'Utilisation', 'The share of the run in which each kind of resource was busy, on average.', run => {
    const shares = Object.entries(run.utilisation).sort((a, b) => b[1] - a[1]);
    return barChart({
      labels: shares.map(([name]) => name), notes: shares.map(([, share]) => percent(share)), thickness: 22,
      series: [[run.fusion, kLevelColours[run.fusion]]], title: 'Busy (%)', extent: 100,
      rows: shares.map(([name, share], bar) => ({bar, series: run.fusion, value: 100 * share,
                                                 tip: `${name}: ${percent(share)}`}))});
  });
}

function addRoofline(runs) {
  const points = runs.flatMap(run => run.kernels.filter(k => k.macs > 0 && dramBytes(k) > 0).map(kernel => {
    const [x, y] = [2 * kernel.macs / dramBytes(kernel), 2e-9 * kernel.macs / secondsOf(run, kernel.cycles)];
    return {x, y, series: run.fusion, tip: `${groupLabel(kernel)}: ${digits(y)} GFLOPS at ${digits(x, 3)} FLOP/B`};
  }));
  if (points.length === 0) return;
  const [peak, bandwidth] = [runs[0].peak_gflops, runs[0].peak_dram_bytes_per_second / 1e9];
  const xs = points.map(point => point.x).concat(peak / bandwidth);
  const [left, right] = [least(xs) / 2, most(xs) * 2];
  const bottom = least(points.map(point => point.y).concat(left * bandwidth)) / 1.5;
  addChart('Roofline', 'Each kernel with a convolution or a matrix product, launch included.').draw(scatterChart({
    points, guides: [[[left, left * bandwidth], [peak / bandwidth, peak], [right, peak]]],
    series: runs.map(run => [run.fusion, kLevelColours[run.fusion]]),
    x: {title: 'FLOP per DRAM byte', domain: [left, right]}, y: {title: 'GFLOPS', domain: [bottom, peak * 1.5]}}));
}

function addMesh(runs) {
  addLevelChart(runs, 'The mesh', 'The share of the run in which each CPE issued vector arithmetic.', run => meshChart({
    shares: run.cpe_compute_cycles.map(cycles => cycles / (run.cycles || 1)),
    rows: run.config.mesh.rows, columns: run.config.mesh.columns, title: 'Computing'}));
}

function addKernels(run, wide) {
  const shown = longest(run.kernels, kernel => kernel.cycles);
  const which = shown.length < run.kernels.length ? `The ${shown.length} longest of ${run.kernels.length}` : 'All';
  addChart('Time per kernel', `${which}, ${fusionNote(run, `at fusion level ${run.fusion}, `)}in order, by ` +
           `${run.profile ? 'slave function' : 'first node'}.`, wide)
    .draw(causesChart(run, shown.map(groupLabel), shown.map(kernel => kernel.breakdown), shown.length > 8 ? 17 : 30));
}

function addProfile(run) {
  const total = sum(run.profile.functions.map(row => row.cycles));
  const causes = Object.keys(run.profile.functions[0]?.breakdown ?? {})
    .filter(cause => run.profile.functions.some(row => row.breakdown[cause] > 0));
  const columns = [
    ['Function', row => row.function], ['CPE cycles', row => count(row.cycles), true],
    ['Share', row => percent(row.cycles / (total || 1)), true], ['Instructions', row => count(row.instructions), true],
    ...causes.map(cause => [causeStyle(cause)[0], row => count(row.breakdown[cause]), true])];
  const place = row => `${row.file}:${row.line}`;
  const hottest = run.profile.lines.slice(0, kMostBars);
  if (hottest.length > 0) {
    addChart('The hottest source lines', 'Summed over all CPEs and spawns.', true).draw(causesChart(
      run, hottest.map(row => clip(place(row).replace(/.*\//, ''), 30)), hottest.map(row => row.breakdown), 17));
  }
  addTable('Slave functions', 'Cycles summed over all CPEs and spawns, without those of the functions that they call.',
           columns, run.profile.functions);
  addTable('Source lines', 'A stall belongs to the line that waits.', [['Line', place], ...columns], run.profile.lines);
  addTable('Spawns', 'Launch and join included.', [
    ['#', (_, i) => count(i + 1), true], ['Function', k => k.name], ['Core group', k => count(k.core_group), true],
    ['Start', k => count(k.start_cycle), true], ['Cycles', k => count(k.cycles), true],
    ['LDM', k => `${digits(k.ldm_bytes / 1024, 3)} KiB`, true], ['DRAM', k => byteUnit(dramBytes(k)).text, true],
    ['Bottleneck', bottleneckText]], run.kernels);
}

function addKernelTable(run) {
  addTable('Kernels', `At fusion level ${run.fusion}. Predicted cycles and bound are the compiler's own.`, [
    ['#', (_, i) => count(i + 1), true],
    ['Nodes', k => k.nodes.map((node, i) => (k.ops[i] ? `${node} (${k.ops[i]})` : node)).join(', ')],
    ['Tile', k => Object.entries(k.tile).map(entry => entry.join('\u00a0')).join(', ')],
    ['LDM', k => `${digits(k.ldm_bytes / 1024, 3)} KiB`, true],
    ['DRAM', k => byteUnit(dramBytes(k)).text, true],
    ['Cycles', k => count(k.cycles), true],
    ['Predicted', k => (k.predicted_cycles ? count(k.predicted_cycles) : ''), true],
    ['Bound', k => k.bound],
    ['Bottleneck', bottleneckText],
    ['Why', k => (k.reasons.length ?
      element('details', {}, element('summary', {}, 'reasons'), k.reasons.join('\n')) : '')],
  ], run.kernels);
}

function addRunTables(run) {
  if (run.profile) addProfile(run);
  else addKernelTable(run);
  if (run.boundaries.length > 0) {
    addTable('Not fused', 'Tensors that pass through main memory between two kernels.',
             [['Tensor', b => b.tensor], ['From', b => b.producer], ['To', b => b.consumer], ['Why', b => b.reason]],
             run.boundaries);
  }
  addTable('Statistics', `Summed over the chip${fusionNote(run, `, at fusion level ${run.fusion}`)}.`,
           [['Name', ([name]) => name], ['Value', ([, s]) => count(s.value), true], ['Unit', ([, s]) => s.unit],
            ['Meaning', ([, s]) => s.description]], Object.entries(run.statistics));
  const flatten = (node, path) => (typeof node === 'object' ?
    Object.entries(node).flatMap(([key, child]) => flatten(child, [...path, key])) : [[path.join('.'), String(node)]]);
  const pairs = [['Key', row => row[0]], ['Value', row => row[1], true]];
  addTable('Result', fusionNote(run, `At fusion level ${run.fusion}.`), pairs,
           Object.entries(run).filter(([, value]) => typeof value !== 'object').map(([k, v]) => [k, String(v)]), false);
  addTable('Configuration', 'In base units.', pairs, flatten(run.config, []), false);
}

function runPage(run) {
  addHeader(run.workload + fusionNote(run, `, fusion ${run.fusion}`), describeChip(run), ...describeRanges(run),
            ...run.notices);
  addFigures([
    ['Time', timeUnit(run.seconds).text, timeRangeNote(run), `${count(run.cycles)} cycles`],
    ...(run.macs ? [['GFLOPS', digits(run.gflops), `${percent(run.gflops / run.peak_gflops)} of peak`]] : []),
    ...(run.tokens_per_second ? [['Tokens a second', digits(run.tokens_per_second), 'over the whole batch']] : []),
    ['DRAM traffic', byteUnit(dramBytes(run)).text,
     `${percent(dramBytes(run) / run.seconds / run.peak_dram_bytes_per_second || 0)} of peak bandwidth`],
    ...(run.bottleneck ? [['Bottleneck', run.bottleneck, `busy ${percent(run.utilisation[run.bottleneck])} of the time`]] :
      []),
    ['Launches', count(run.launches), `${count(run.instructions)} instructions`],
    ...(run.profile ? [['Host, estimated', timeUnit(secondsOf(run, run.host_cycles_estimate)).text, 'outside the spawns']] :
      []),
    ...checkFigures([run])]);
  if (run.kernels.length > 0) {
    addCauses([run]);
    addUtilisation([run]);
    addRoofline([run]);
    addMesh([run]);
    addKernels(run, run.macs === 0);
  }
  addRunTables(run);
}
