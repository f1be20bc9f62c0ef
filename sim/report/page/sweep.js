// The report of a sweep.

/** What was swept and what was the same at every point, the defaults included. */
function describeSweep(sweep, axes, chip) {
  const isSwept = key => axes.some(axis => axis.keys.some(own => own.key === key));
  const setsConfig = point => point.at.some((at, axis) => sweep.axes[axis][at].some(({key}) => key === 'config'));
  const done = sweep.points.filter(hasResult);
  const defaults = ['batch', 'dtype', 'mode']
    .filter(key => !isSwept(key) && done.length > 0)
    .map(key => `${key} ${distinct(done.map(point => point[key])).join(' or ')}`);
  const fixed = [
    ...axes.filter(axis => axis.labels.length === 1 && axis.keys.length > 0).map(axis => axis.whole[0]),
    ...defaults,
    ...only(
      chip && sweep.points.some(point => !setsConfig(point)),
      () => `config ${chip}${isSwept('config') ? ' unless set' : ''}`,
    ),
  ];
  const swept = axes
    .filter(axis => axis.labels.length > 1)
    .map(axis =>
      axis.single
        ? `${axis.title} ${listOf(axis.labels)}`
        : `${counted(axis.labels.length, 'setting')} of ${axis.keys.map(({key}) => key).join(', ')}`,
    );
  const unitOf = key => axes.flatMap(axis => axis.keys).find(own => own.key === key)?.unit;
  const limits = Object.entries(sweep.limits).map(([key, value]) => `${key} ${valueText(value, unitOf(key))}`);
  return [
    ...only(swept.length > 0, () => `Swept: ${swept.join('; ')}.`),
    ...only(limits.length > 0, () => `Limits: ${limits.join(', ')}.`),
    `${fixed.length > 0 ? `At every point: ${fixed.join(', ')}. ` : ''}swsim ${sweep.version}.`,
  ];
}

function sweepCharts(sweep, axes) {
  const varied = axes.filter(axis => axis.labels.length > 1);
  const fusion = varied.find(axis => axis.single && axis.title === 'fusion');
  const gains = fusion ? gainMeasures(sweep, fusion) : [];
  const study = {sweep, varied, fusion, measures: [...gains, ...sweepMeasures(sweep, axes)]};
  // Ordered axes come first, and the longest of them gives the main chart.
  const length = axis => axis.ordered?.order.length ?? 0;
  const across = varied.filter(axis => axis !== fusion).sort((a, b) => length(b) - length(a));
  return [
    ...only(Object.keys(sweep.pareto).length > 0, () => paretoChart(study)),
    ...(across.length > 0 ? across : [axes.find(axis => axis.keys.some(({key}) => key === 'workload'))]).flatMap(x => [
      ...only(fusion, () => chartOver(study, x, 0)),
      chartOver(study, x, gains.length),
    ]),
  ];
}

function pointsTable(sweep, axes) {
  const axisColumn = ({title, labels, index, ordered}) =>
    ordered
      ? numberColumn(
          title,
          point => ordered.lead.values[point.at[index]],
          (_, point) => labels[point.at[index]],
        )
      : textColumn(title, point => labels[point.at[index]]);
  const inUnits = (heading, key, unit) =>
    numberColumn(
      heading,
      point => point[key],
      value => `${digits(value)}${unit}`,
    );
  return table(
    'Points',
    'results.csv has every column.',
    [
      ...axes.filter(axis => axis.labels.length > 1).map(axisColumn),
      textColumn('Status', point => point.status),
      timeColumn('Time', point => point.seconds),
      rangeColumn(point => point.seconds_range, timeRange),
      numberColumn('Speed-up', point => point.speedup, times),
      rangeColumn(point => point.speedup_range, timesRange),
      inUnits('GFLOPS', 'gflops', ''),
      energyColumn('Energy', point => point.joules),
      inUnits('Power', 'watts', ' W'),
      inUnits('Area', 'area_mm2', ' mm²'),
      bytesColumn('DRAM traffic', dramBytes),
      textColumn('Bottleneck', point => point.bottleneck ?? ''),
      textColumn('Pareto', point => (point.pareto ? 'front' : '')),
      textColumn('Why', point => point.error),
    ],
    sweep.points,
  );
}

function sweepReport(sweep, chip) {
  const axes = describeAxes(sweep);
  const withStatus = status => count(sweep.points.filter(point => point.status === status).length);
  return {
    title: sweep.sweep,
    about: describeSweep(sweep, axes, chip),
    notices: sweep.notices,
    headlines: [
      ['Points', count(sweep.points.length)],
      ['Ok', withStatus('ok')],
      ...only(Object.keys(sweep.limits).length > 0, () => ['Over a limit', withStatus('over_limit')]),
      ['Infeasible', withStatus('infeasible'), 'do not fit the chip'],
      ['Failed', withStatus('failed')],
    ],
    sections: [...(sweep.points.some(hasResult) ? sweepCharts(sweep, axes) : []), pointsTable(sweep, axes)],
  };
}
