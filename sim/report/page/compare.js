const kGainParts = {
  folded_normalisation: ['folded normalisation', '#8a63b8'],
  launches: ['launches', '#c8474d'],
  dram_traffic: ['DRAM traffic', '#e8842c'],
  instructions: ['instructions', '#2f6db5'],
};

function addGainSplit(base, gains) {
  const levels = Object.keys(gains);
  const unit = timeUnit(secondsOf(base, most(levels.map(level => Math.abs(gains[level].saved_cycles)))));
  const rows = levels.flatMap((level, bar) => Object.entries(gains[level].split).map(([part, cycles]) => ({
    bar, series: kGainParts[part][0], value: secondsOf(base, cycles) / unit.size,
    tip: `${kGainParts[part][0]}: ${count(cycles)} cycles`})));
  addChart('Where the gain comes from', `Time saved over fusion level ${base.fusion}.`).draw(barChart({
    labels: levels, rows, series: Object.values(kGainParts), title: `Time saved (${unit.name})`, thickness: 66,
    notes: levels.map(level => times(gains[level].speedup))}));
}

function addGroupSpeedups(base, gains) {
  const levels = Object.keys(gains);
  const chart = addChart('Speed-up per fused group',
                         `Over the same nodes unfused. Up to ${kMostBars} of the longest groups, by first node.`);
  const draw = () => {
    const name = levels[level.index];
    const all = gains[name].groups.filter(group => group.fused_cycles > 0 && group.base_cycles > 0);
    const fused = all.filter(group => group.base_launches > group.fused_launches);
    const groups = longest(fused.length > 0 ? fused : all, group => group.base_cycles);
    const ratio = group => group.base_cycles / group.fused_cycles;
    chart.draw(barChart({
      labels: groups.map(groupLabel), notes: groups.map(group => times(ratio(group))), reference: 1,
      series: [[name, kLevelColours[name]]], title: 'Speed-up', thickness: groups.length > 8 ? 15.5 : 30,
      rows: groups.map((group, bar) => ({bar, series: name, value: ratio(group),
        tip: `${group.nodes.join(', ')}: from ${count(group.base_cycles)} to ${count(group.fused_cycles)} cycles`}))}));
  };
  const level = chooser('Fusion', levels, levels.length - 1, draw);
  chart.controls.append(level.element);
  draw();
}

function addLevels(runs, gains) {
  const ofGain = (heading, key, text) => (gains[runs.at(-1).fusion][key] === undefined ? [] :
    [[heading, run => (gains[run.fusion] ? text(gains[run.fusion][key]) : ''), true]]);
  addTable('Levels', '', [
    ['Fusion', run => run.fusion],
    ['Time', run => timeUnit(run.seconds).text, true],
    ...(runs[0].seconds_range ? [['Its range', run => timeRange(run.seconds_range), true]] : []),
    ...(runs[0].tokens_per_second ? [['Tokens a second', run => digits(run.tokens_per_second), true]] : []),
    ...ofGain('Speed-up', 'speedup', times),
    ...ofGain('Its range', 'speedup_range', timesRange),
    ...ofGain('Without launch cost, same plan', 'speedup_without_launch', times),
    ...ofGain('Without launch cost, recompiled', 'speedup_without_launch_recompiled', times),
  ], runs);
}

function comparePage({runs: byLevel, gains}) {
  const runs = Object.values(byLevel);
  const [base, best] = [runs[0], runs.at(-1)];
  const gain = gains[best.fusion];
  const recompiled = gain.speedup_without_launch_recompiled;
  const change = text => [text(best), `${text(base)} unfused`];
  addHeader(`${base.workload}, fused and unfused`, describeChip(base), ...describeRanges(base),
            ...distinct(runs.flatMap(run => run.notices)));
  addFigures([
    ['Speed-up', times(gain.speedup), gain.speedup_range && `range ${timesRange(gain.speedup_range)}`,
     `${times(gain.speedup_without_launch)} without launch cost, same plan`,
     recompiled && `${times(recompiled)} without it, recompiled`],
    ['Time', timeUnit(best.seconds).text, timeRangeNote(best), `${timeUnit(base.seconds).text} unfused`],
    ...(base.macs ? [['GFLOPS', ...change(run => digits(run.gflops))]] : []),
    ['DRAM traffic', ...change(run => byteUnit(dramBytes(run)).text)],
    ...(best.bottleneck ? [['Bottleneck', ...change(run => run.bottleneck)]] : []),
    ['Launches', ...change(run => count(run.launches))],
    ...checkFigures(runs)]);
  if (gain.speedup_range || recompiled) addLevels(runs, gains);
  if (best.kernels.length > 0) {
    addCauses(runs);
    addGainSplit(base, gains);
    addGroupSpeedups(base, gains);
    addUtilisation(runs);
    addRoofline(runs);
    addMesh(runs);
    addKernels(best, base.macs > 0);
  }
  addRunTables(best);
}
