// The report of a comparison. `gains` has an entry for each level above that of `base`.
const kGainParts = {
  folded_normalisation: {name: 'folded normalisation', colour: kPartColours[1]},
  launches: {name: 'launches', colour: kPartColours[8]},
  dram_traffic: {name: 'DRAM traffic', colour: kPartColours[3]},
  instructions: {name: 'instructions', colour: kPartColours[0]},
};

function gainChart(base, gains) {
  const bars = Object.entries(gains).map(([label, gain]) => ({
    label,
    parts: mapValues(gain.split, cycles => secondsOf(base, cycles)),
    total: times(gain.speedup),
  }));
  return fixedChart(
    'Where the gain comes from',
    [`Time saved over fusion level ${base.fusion}, and the speed-up.`],
    width =>
      partsChart(
        {bars, quantity: 'Time saved', unitOf: timeUnit, thickness: 32, styleOf: part => kGainParts[part]},
        width,
      ),
  );
}

function savedEnergyChart(base, gains) {
  const bars = Object.entries(gains).map(([label, gain]) => ({
    label,
    parts: gain.saved_joules_split,
    total: percent(gain.saved_joules / base.joules),
  }));
  return fixedChart(
    'Energy that fusion saves',
    [`Over fusion level ${base.fusion}, and as a share of its energy.`],
    width => energyBars(base, bars, 'Energy saved', width),
  );
}

const groupSpeedup = group => group.base_cycles / group.fused_cycles;
const savedCycles = group => group.base_cycles - group.fused_cycles;

function groupsChart(base, gains) {
  const levels = Object.keys(gains);
  const orders = [
    ['largest speed-up', groupSpeedup],
    ['most time saved', savedCycles],
    ['smallest speed-up', group => -groupSpeedup(group)],
  ];
  const draw = ([level, order], width) => {
    const [name, [words, rank]] = [levels[level], orders[order]];
    const all = gains[name].groups
      .map((group, index) => ({...group, index}))
      .filter(group => group.fused_cycles > 0 && group.base_cycles > 0);
    const groups = highest(all, rank).map(i => all[i]);
    const time = cycles => timeUnit(secondsOf(base, cycles)).text;
    const rows = groups.map((group, bar) => ({
      bar,
      series: 0,
      value: groupSpeedup(group),
      note: times(groupSpeedup(group)),
      tip: `${nodesText(group)}\nfrom ${time(group.base_cycles)} to ${time(group.fused_cycles)}`,
    }));
    const which =
      groups.length < all.length
        ? `The ${groups.length} of ${count(all.length)} groups with the ${words}`
        : 'All groups';
    return {
      notes: [`${which}, by first node: fusion level ${name} over the same nodes unfused.`],
      specification: barChart(
        {
          labels: groups.map(group => groupLabel(group, group.index)),
          rows,
          reference: 1,
          series: [{name, colour: kLevelColours[name]}],
          title: 'Speed-up (×)',
          thickness: groups.length > 8 ? 13 : 22,
        },
        width,
      ),
    };
  };
  return {
    title: 'Speed-up per fused group',
    draw,
    choices: [
      choice('Fusion', levels, levels.length - 1),
      choice(
        'First',
        orders.map(([words]) => words),
        0,
      ),
    ],
  };
}

function groupsTable(base, gains) {
  const rows = Object.keys(gains)
    .reverse()
    .flatMap(level => gains[level].groups.map((group, index) => ({...group, level, index})));
  const time = (heading, cycles) => timeColumn(heading, group => secondsOf(base, cycles(group)));
  return table(
    'Fused groups',
    'The smallest sets of nodes that are whole kernels both fused and unfused.',
    [
      textColumn('Fusion', group => group.level),
      numberColumn('#', group => group.index + 1),
      textColumn('Nodes', nodesText),
      numberColumn('Launches unfused', group => group.base_launches),
      numberColumn('Launches', group => group.fused_launches),
      time('Time unfused', group => group.base_cycles),
      time('Time', group => group.fused_cycles),
      time('Saved', savedCycles),
      numberColumn('Speed-up', groupSpeedup, times),
    ],
    rows,
  );
}

function levelsTable(runs, gains) {
  const gain = (heading, key) => numberColumn(heading, run => gains[run.fusion]?.[key], times);
  return table(
    'Levels',
    '',
    [
      textColumn('Fusion', run => run.fusion),
      timeColumn('Time', run => run.seconds),
      rangeColumn(run => run.seconds_range, timeRange),
      gain('Speed-up', 'speedup'),
      rangeColumn(run => gains[run.fusion]?.speedup_range, timesRange),
      gain('Without launch cost, same plan', 'speedup_without_launch'),
      gain('Without launch cost, recompiled', 'speedup_without_launch_recompiled'),
      numberColumn(
        'Tokens a second',
        run => run.tokens_per_second,
        value => digits(value),
      ),
      numberColumn(
        'Samples a second',
        run => run.samples_per_second,
        value => digits(value),
      ),
      energyColumn('Energy', run => run.joules),
      numberColumn(
        'Power',
        run => run.watts,
        watts => `${digits(watts)} W`,
      ),
      bytesColumn('DRAM traffic', dramBytes),
      numberColumn(
        'Peak memory',
        run => run.memory_peak_bytes,
        bytes => capacityUnit(bytes).text,
      ),
      numberColumn('Launches', run => run.kernels.length),
      bottleneckColumn(),
    ],
    runs,
  );
}

function compareHeadlines(runs, gain) {
  const [base, best] = [runs[0], runs.at(-1)];
  const recompiled = gain.speedup_without_launch_recompiled;
  const change = (label, text, wanted = true) => only(wanted, () => [label, text(best), `${text(base)} unfused`]);
  return [
    [
      'Speed-up',
      times(gain.speedup),
      gain.speedup_range && `range ${timesRange(gain.speedup_range)}`,
      `${times(gain.speedup_without_launch)} without launch cost, same plan`,
      recompiled && `${times(recompiled)} without it, recompiled`,
    ],
    ['Time', timeUnit(best.seconds).text, timeRangeNote(best), `${timeUnit(base.seconds).text} unfused`],
    ...change('GFLOPS', run => digits(run.gflops), base.macs > 0),
    ...change('Samples a second', run => digits(run.samples_per_second), base.samples_per_second > 0),
    ...change('Energy', run => energyUnit(run.joules).text, base.joules > 0),
    ...change('DRAM traffic', run => byteUnit(dramBytes(run)).text),
    ...change('Peak memory', run => capacityUnit(run.memory_peak_bytes).text, base.memory_peak_bytes > 0),
    ...change('Bottleneck', run => run.bottleneck, best.bottleneck !== ''),
    ...change('Launches', run => count(run.kernels.length)),
    ...checkHeadlines(runs),
  ];
}

function compareReport({runs: byLevel, gains}, chip) {
  const runs = Object.values(byLevel);
  const [base, best] = [runs[0], runs.at(-1)];
  const charts = () => [
    cyclesChart(runs),
    gainChart(base, gains),
    energyChart(runs),
    savedEnergyChart(base, gains),
    ...phaseCharts(runs),
    groupsChart(base, gains),
    kernelsChart(best),
    utilisationChart(runs),
    ...only(base.kernels.length > 1, () => utilisationOverTime(runs)),
    ...rooflines(runs),
    groupsTable(base, gains),
  ];
  return {
    title: `${base.workload}, fused and unfused`,
    about: [describeWorkload(best), describeChip(base, chip)],
    notices: [...describeRanges(base), ...distinct(runs.flatMap(run => run.notices))],
    headlines: compareHeadlines(runs, gains[best.fusion]),
    sections: [levelsTable(runs, gains), ...(best.kernels.length > 0 ? charts() : []), ...runTables(best)],
  };
}
