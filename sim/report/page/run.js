// The report of one run, and the words and tables that a comparison shares with it.

const namedValues = object => Object.entries(object ?? {}).map(([name, value]) => `${name} = ${value}`);

const describeTraining = ({loss, optimizer, freeze}) =>
  [
    'one training step',
    ...only(loss, () => `loss ${loss}`),
    `optimizer ${optimizer}`,
    ...freeze.map(name => `${name} frozen`),
  ].join(', ');

/** The workload with every option that shaped the result. `fusion` is left out where several levels are shown. */
function describeWorkload(run, fusion) {
  if (run.profile) return `${run.workload}: an athread program.`;
  const options = [
    `batch ${run.batch}`,
    ...namedValues(run.dims),
    run.dtype,
    ...only(run.training, () => describeTraining(run.training)),
    ...only(fusion, () => `fusion ${fusion}`),
    `${run.mode} mode`,
    ...namedValues(run.inputs).map(text => `input ${text}`),
    ...(run.cuts ?? []).map(tensor => `cut at ${tensor}`),
    ...only(run.schedule, () => `a schedule of ${counted(run.schedule.length, 'group')}`),
  ];
  return `${run.workload}: ${options.join(', ')}.`;
}

function describeChip({config: {core_groups: groups, mesh, cpe}, version, ...run}, chip) {
  const peaks =
    run.peak_gflops === undefined
      ? ''
      : `; peak ${digits(run.peak_gflops, 5)} GFLOPS and ${byteUnit(run.peak_dram_bytes_per_second).text}/s`;
  return (
    `Chip${chip ? `: ${chip}` : ''}. ${groups} × ${mesh.rows} × ${mesh.columns} CPEs with ` +
    `${capacityUnit(cpe.ldm).text} of LDM${peaks}. swsim ${version}.`
  );
}

function describeRanges({uncertainty}) {
  if (!uncertainty) return [];
  const held = uncertainty.held.length > 0 ? ` Set, so not varied: ${uncertainty.held.join(', ')}.` : '';
  return [
    'A range is meant to hold nine measurements in ten, of this very program on silicon. It spans ' +
      `${uncertainty.seconds.length} sets of parameters, and is widened by their cross-validated error.${held}`,
  ];
}

const timeRangeNote = run => run.seconds_range && `range ${timeRange(run.seconds_range)}`;

function checkHeadlines(runs) {
  return only(runs[0].check, () => [
    'Check',
    runs.every(run => run.check.passed) ? 'passed' : 'FAILED',
    `largest error ${most(runs.map(run => run.check.max_error ?? Infinity)).toExponential(1)}`,
  ]);
}

const bottleneckColumn = () =>
  textColumn('Bottleneck', ({bottleneck, utilisation}) =>
    bottleneck ? `${bottleneck}\u00a0${percent(utilisation[bottleneck])}` : '',
  );
const ldmColumn = () =>
  numberColumn(
    'LDM',
    kernel => kernel.ldm_bytes,
    bytes => capacityUnit(bytes).text,
  );

function profileSections(run) {
  const {functions, lines} = run.profile;
  const total = sum(functions.map(row => row.cycles));
  const causes = Object.keys(functions[0]?.breakdown ?? {}).filter(cause =>
    functions.some(row => row.breakdown[cause] > 0),
  );
  const columns = [
    textColumn('Function', row => row.function),
    numberColumn('CPE cycles', row => row.cycles),
    numberColumn('Share', row => row.cycles / (total || 1), percent),
    numberColumn('Instructions', row => row.instructions),
    ...causes.map(cause => numberColumn(causeName(cause), row => row.breakdown[cause])),
  ];
  const place = row => `${row.file}:${row.line}`;
  const hottest = lines.slice(0, kMostBars).map(row => ({label: place(row), parts: row.breakdown}));
  return [
    ...only(hottest.length > 0, () =>
      fixedChart(
        'The hottest source lines',
        ['Summed over all CPEs and spawns.'],
        width => causesChart(run, hottest, 13, width),
        true,
      ),
    ),
    table(
      'Slave functions',
      'Cycles summed over all CPEs and spawns, without those of the functions that they call.',
      columns,
      functions,
    ),
    table('Source lines', 'A stall belongs to the line that waits.', [textColumn('Line', place), ...columns], lines),
    table(
      'Spawns',
      'Launch and join included.',
      [
        placeColumn(),
        textColumn('Function', k => k.name),
        numberColumn('Core group', k => k.core_group),
        numberColumn('Start', k => k.start_cycle),
        numberColumn('Cycles', k => k.cycles),
        ldmColumn(),
        bytesColumn('DRAM', dramBytes),
        bottleneckColumn(),
      ],
      run.kernels,
    ),
  ];
}

function kernelTable(run) {
  return table(
    'Kernels',
    `At fusion level ${run.fusion}. Cycles and bottleneck are simulated; the predictions are ` +
      "the compiler's, made beforehand.",
    [
      placeColumn(),
      textColumn('Nodes', nodesText),
      textColumn('Phase', k => k.phase ?? ''),
      textColumn('Tile', k =>
        Object.entries(k.tile)
          .map(entry => entry.join('\u00a0'))
          .join(', '),
      ),
      ldmColumn(),
      bytesColumn('DRAM', dramBytes),
      energyColumn('Energy', k => k.joules),
      numberColumn('Cycles', k => k.cycles),
      textColumn('Reused', k => (k.reused ? 'yes' : '')),
      bottleneckColumn(),
      numberColumn('Predicted cycles', k => k.predicted_cycles || undefined),
      textColumn('Predicted bound', k => k.bound),
      textColumn(
        'Why',
        k => (k.reasons?.length ? {summary: 'reasons', details: k.reasons.join('\n')} : ''),
        k => k.reasons?.join() ?? '',
      ),
    ],
    run.kernels,
  );
}

function runTables(run) {
  const flatten = (node, path) =>
    typeof node === 'object'
      ? Object.entries(node).flatMap(([key, child]) => flatten(child, [...path, key]))
      : [[path.join('.'), node]];
  const pairs = [textColumn('Key', ([key]) => key), textColumn('Value', ([, value]) => String(value))];
  return [
    ...(run.profile ? profileSections(run) : [kernelTable(run)]),
    ...only(run.boundaries?.length, () =>
      table(
        'Not fused',
        'Tensors that pass through main memory between two kernels.',
        [
          textColumn('Tensor', b => b.tensor),
          textColumn('From', b => b.producer),
          textColumn('To', b => b.consumer),
          textColumn('Why', b => b.reason),
        ],
        run.boundaries,
      ),
    ),
    table(
      'Statistics',
      `Summed over the chip${fusionNote(run, `, at fusion level ${run.fusion}`)}.`,
      [
        textColumn('Name', ([name]) => name),
        numberColumn('Value', ([, s]) => s.value),
        textColumn('Unit', ([, s]) => s.unit),
        textColumn('Meaning', ([, s]) => s.description),
      ],
      Object.entries(run.statistics),
    ),
    table(
      'Result',
      fusionNote(run, `At fusion level ${run.fusion}.`),
      pairs,
      Object.entries(run).filter(([, value]) => typeof value !== 'object'),
      false,
    ),
    table('Configuration', 'In base units.', pairs, flatten(run.config, []), false),
  ];
}

function runHeadlines(run) {
  return [
    ['Time', timeUnit(run.seconds).text, timeRangeNote(run), `${count(run.cycles)} cycles`],
    ...only(run.macs, () => ['GFLOPS', digits(run.gflops), `${percent(run.gflops / run.peak_gflops)} of peak`]),
    ...only(run.tokens_per_second, () => ['Tokens a second', digits(run.tokens_per_second), 'over the whole batch']),
    ...only(run.samples_per_second, () => ['Samples a second', digits(run.samples_per_second)]),
    ...only(run.joules, () => [
      'Energy',
      energyUnit(run.joules).text,
      `${digits(run.watts)} W with DRAM`,
      `a chip of ${digits(run.area_mm2)} mm²`,
    ]),
    [
      'DRAM traffic',
      byteUnit(dramBytes(run)).text,
      `${percent(dramBytes(run) / run.seconds / run.peak_dram_bytes_per_second || 0)} of peak bandwidth`,
    ],
    ...only(run.memory_peak_bytes, () => ['Peak memory', capacityUnit(run.memory_peak_bytes).text, 'live at once']),
    ...only(run.bottleneck, () => [
      'Bottleneck',
      run.bottleneck,
      `busy ${percent(run.utilisation[run.bottleneck])} of the time`,
    ]),
    ['Launches', count(run.kernels.length), `${count(run.instructions)} instructions`],
    ...only(run.profile, () => [
      'Host, estimated',
      timeUnit(secondsOf(run, run.host_cycles_estimate)).text,
      'outside the spawns',
    ]),
    ...checkHeadlines([run]),
  ];
}

function runReport(run, chip) {
  const runs = [run];
  const charts = () => [
    cyclesChart(runs),
    energyChart(runs),
    ...phaseCharts(runs),
    utilisationChart(runs),
    ...only(run.kernels.length > 1, () => utilisationOverTime(runs)),
    ...rooflines(runs),
    kernelsChart(run),
  ];
  return {
    title: run.workload + fusionNote(run, `, fusion ${run.fusion}`),
    about: [describeWorkload(run, run.fusion), describeChip(run, chip)],
    notices: [...describeRanges(run), ...run.notices],
    headlines: runHeadlines(run),
    sections: [...(run.kernels.length > 0 ? charts() : []), ...runTables(run)],
  };
}
