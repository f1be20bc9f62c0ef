const kEndSeries = [['at the least value', '#2f6db5'], ['at the most', '#e8842c']];

const endsText = parameter => parameter.ends.map(end => end.text).join(' to ');

/** The parameters that move `measure` most, as bars from its value on the unchanged chip. */
function addTornado(study, measure, title, note, axisTitle, size, text) {
  const swing = parameter => parameter[measure][1] - parameter[measure][0];
  const moving = study.parameters.filter(parameter => swing(parameter) > 0).sort((a, b) => swing(b) - swing(a));
  if (moving.length === 0) return;
  const shown = moving.slice(0, kMostBars);
  const rows = shown.flatMap((parameter, bar) => parameter.ends.map((end, i) => ({
    bar, series: kEndSeries[i][0], value: end[measure] / size,
    tip: `${parameter.key} = ${end.text}: ${text(end[measure])}`})));
  const which = shown.length < moving.length ? ` The ${shown.length} largest effects of ${moving.length}.` : '';
  addChart(title, note + which, true).draw(tornadoChart({
    labels: shown.map(parameter => `${parameter.key} (${parameter.source}), ${endsText(parameter)}`),
    rows, series: kEndSeries, centre: study[measure] / size, title: axisTitle}));
}

function sensitivityPage(study) {
  const unit = timeUnit(study.seconds);
  const time = seconds => timeUnit(seconds).text;
  const exactTimes = ratio => `${ratio.toFixed(3)}×`;
  const [first] = study.parameters;
  addHeader(`${study.workload}: what the result rests on`,
            `Batch ${study.batch}, ${study.dtype}, fusion ${study.fusion}, ${study.mode} mode. swsim ${study.version}.`,
            'Each fitted or assumed parameter moves alone, and the program stays the same.',
            ...(study.held.length > 0 ? [`Set, so not moved: ${study.held.join(', ')}.`] : []), ...study.notices);
  addFigures([['Time', unit.text], ['Speed-up', times(study.speedup), 'over fusion level none'],
              ['Parameters moved', count(study.parameters.length)],
              ...(first ? [['Largest effect', timeRange(first.seconds), first.key]] : [])]);
  addTornado(study, 'seconds', 'Time', `At fusion level ${study.fusion}.`, `Time (${unit.name})`, unit.size, time);
  addTornado(study, 'speedup', 'Speed-up', 'Over fusion level none on the same chip.', 'Speed-up', 1, exactTimes);
  addTable('Parameters', 'Largest effect on time first.', [
    ['Key', p => p.key], ['Meaning', p => p.description], ['Source', p => `${p.source}: ${p.detail}`],
    ['Moved from', endsText, true], ['Time', p => timeRange(p.seconds), true],
    ['Speed-up', p => p.speedup.map(exactTimes).join(' to '), true],
  ], study.parameters);
}
