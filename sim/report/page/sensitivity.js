// The report of `swsim sensitivity`.
const endText = (parameter, end) => (parameter.unit === 'cycles' ? `${end.text} cycles` : end.text);
const endsText = parameter => `${parameter.ends[0].text} to ${endText(parameter, parameter.ends[1])}`;

/** The parameters that move `measure` most, as bars from its value on the unchanged chip. */
function tornadoCharts(study, measure, title, note, unit, text) {
  const swing = parameter => parameter[measure][1] - parameter[measure][0];
  const moving = study.parameters.filter(parameter => swing(parameter) > 0);
  const shown = highest(moving, swing).map(i => moving[i]);
  const from = study[measure] / unit.size;
  // The shorter bar is drawn last, since both may point the same way.
  const rows = shown
    .flatMap((parameter, bar) =>
      parameter.ends.map((end, series) => ({
        bar,
        series,
        from,
        value: end[measure] / unit.size,
        tip: `${parameter.key} = ${endText(parameter, end)}: ${text(end[measure])}`,
      })),
    )
    .sort((a, b) => Math.abs(b.value - from) - Math.abs(a.value - from));
  const which = shown.length < moving.length ? ` The ${shown.length} largest effects of ${moving.length}.` : '';
  return only(shown.length > 0, () =>
    fixedChart(
      title,
      [note + which],
      width =>
        barChart(
          {
            labels: shown.map(parameter => `${parameter.key} (${parameter.source}), ${endsText(parameter)}`),
            rows,
            reference: from,
            series: [{name: 'at the least value'}, {name: 'at the most', colour: kThreeColours[2]}],
            title: withUnit(title, unit.name),
          },
          width,
        ),
      true,
    ),
  );
}

function sensitivityReport(study, chip) {
  const time = seconds => timeUnit(seconds).text;
  const exactTimes = ratio => `${ratio.toFixed(3)}×`;
  const span = (heading, key, text) =>
    numberColumn(
      heading,
      p => p[key][1] - p[key][0],
      (_, p) => text(p[key]),
    );
  const [first] = study.parameters;
  return {
    title: `${study.workload}: what the result rests on`,
    about: [
      describeWorkload(study, study.fusion),
      describeChip(study, chip),
      'Each fitted or assumed parameter moves alone, and the program stays the same.',
      ...only(study.held.length > 0, () => `Set, so not moved: ${study.held.join(', ')}.`),
    ],
    notices: study.notices,
    headlines: [
      ['Time', time(study.seconds)],
      ['Speed-up', times(study.speedup), 'over fusion level none'],
      ['Parameters moved', count(study.parameters.length)],
      ...only(first, () => ['Largest effect', timeRange(first.seconds), first.key]),
    ],
    sections: [
      ...tornadoCharts(study, 'seconds', 'Time', `At fusion level ${study.fusion}.`, timeUnit(study.seconds), time),
      ...tornadoCharts(
        study,
        'speedup',
        'Speed-up',
        'Over fusion level none on the same chip.',
        {name: '×', size: 1},
        exactTimes,
      ),
      table(
        'Parameters',
        'Largest effect on time first.',
        [
          textColumn('Key', p => p.key),
          textColumn('Meaning', p => p.description),
          textColumn('Source', p => `${p.source}: ${p.detail}`),
          textColumn('Moved from', endsText),
          span('Time', 'seconds', timeRange),
          span('Speed-up', 'speedup', range => range.map(exactTimes).join(' to ')),
        ],
        study.parameters,
      ),
    ],
  };
}
