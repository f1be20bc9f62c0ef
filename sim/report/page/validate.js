// The report of `swsim validate`. A set without a scored point has no errors: they are null.
const scoredCount = set => set.points.filter(point => point.scored).length;

function setCharts(set) {
  const points = set.points
    .filter(point => point.measured > 0 && point.simulated > 0)
    .map(point => ({
      x: point.measured,
      y: point.simulated,
      series: point.scored ? 0 : 1,
      tip: `${point.label}: ${digits(point.simulated)} ${set.unit} simulated, ${digits(point.measured)} measured`,
    }));
  const values = points.flatMap(point => [point.x, point.y]);
  const axis = name => ({
    title: withUnit(name, set.unit),
    log: true,
    domain: [least(values) / 1.15, most(values) * 1.15],
  });
  const notes = [
    `${set.source}. The dashed lines are 10% off.`,
    ...only(set.reference, () => "Our compiler's code beside theirs, so a difference is no error."),
    ...only(
      !set.reference && set.worst_point,
      () => `The worst point is ${set.worst_point}, ${percent(set.worst_error)} off.`,
    ),
    ...only(set.skipped.length > 0, () => `Not shown: ${counted(set.skipped.length, 'skipped point')}.`),
  ];
  return only(points.length > 0, () =>
    fixedChart(set.name, notes, width =>
      scatterChart(
        {
          points,
          x: axis('Measured'),
          y: axis('Simulated'),
          series: [
            {name: 'scored'},
            ...only(
              points.some(point => point.series),
              () => ({name: 'not scored', colour: kGrey}),
            ),
          ],
          guides: [1, 0.9, 1.1].map(slope => ({
            through: axis('').domain.map(x => [x, slope * x]),
            ...(slope === 1 ? {} : {colour: kGrey, dash: [4, 3]}),
          })),
        },
        width,
      ),
    ),
  );
}

function meanErrorCharts(models) {
  const scored = models.filter(set => set.mean_error !== null);
  const empty = models.filter(set => set.mean_error === null).map(set => set.name);
  const rows = scored.map((set, bar) => ({
    bar,
    series: 0,
    value: 100 * set.mean_error,
    note: percent(set.mean_error),
    tip: `${set.name}: ${set.source}\nworst ${percent(set.worst_error)}, at ${set.worst_point}`,
  }));
  const notes = [
    'The mean over the scored points of |simulated − measured| / measured.',
    ...only(empty.length > 0, () => `No point was scored in ${empty.join(', ')}.`),
  ];
  return only(scored.length > 0, () =>
    fixedChart(
      'Mean error',
      notes,
      width =>
        barChart(
          {
            labels: scored.map(set => `${set.name} (${counted(scoredCount(set), 'point')})`),
            rows,
            series: [{name: 'mean'}],
            title: 'Error (%)',
            thickness: 18,
          },
          width,
        ),
      true,
    ),
  );
}

function validateReport(result, chip) {
  const {sets, mode} = result;
  const models = sets.filter(set => !set.reference);
  const points = sets.flatMap(set => set.points.map(point => ({...point, set})));
  const skipped = sets.flatMap(set => set.skipped.map(reason => ({reason, set})));
  const setColumn = textColumn('Set', row => row.set.name);
  return {
    title: 'Simulated beside measured',
    about: [
      `Measurements from the real SW26010, and simulations in ${mode} mode` +
        `${chip && chip !== 'sw26010' ? ' of a changed chip' : ''}.`,
      describeChip(result, chip),
      ...only(skipped.length > 0, () => `Points skipped because they do not fit this chip: ${count(skipped.length)}.`),
    ],
    notices: [],
    headlines: [
      ['Points', count(points.length), `in ${counted(sets.length, 'set')}`],
      ['Scored', count(sum(models.map(scoredCount)))],
      ['Skipped', count(skipped.length), 'do not fit the chip'],
    ],
    sections: [
      ...meanErrorCharts(models),
      ...only(models.length > 0, () =>
        table(
          'Sets',
          '',
          [
            textColumn('Set', set => set.name),
            numberColumn('Scored points', scoredCount),
            numberColumn('Skipped', set => set.skipped.length),
            numberColumn('Mean error', set => set.mean_error, percent),
            numberColumn('Worst error', set => set.worst_error, percent),
            textColumn('Worst point', set => set.worst_point ?? ''),
          ],
          models,
        ),
      ),
      ...sets.flatMap(setCharts),
      table(
        'Points',
        '',
        [
          setColumn,
          textColumn('Point', row => row.label),
          numberColumn(
            'Measured',
            row => row.measured,
            v => digits(v),
          ),
          numberColumn(
            'Simulated',
            row => row.simulated,
            v => digits(v),
          ),
          textColumn('Unit', row => row.set.unit),
          numberColumn('Error', row => row.simulated / row.measured - 1, percent),
          textColumn('Scored', row => (row.scored ? 'yes' : 'no')),
        ],
        points,
      ),
      ...only(skipped.length > 0, () =>
        table('Skipped points', '', [setColumn, textColumn('Why', row => row.reason)], skipped),
      ),
    ],
  };
}
