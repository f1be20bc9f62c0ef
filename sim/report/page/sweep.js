// A sweep's axis is one swept key, or several that move together.
function describeAxis(choices, index) {
  const keys = distinct(choices.flat().map(setting => setting.key));
  const single = keys.length === 1;
  const text = setting => setting.text || 'none';
  const labels = choices.map(choice => (choice.length === keys.length ? choice.map(text).join(', ') :
                                        choice.map(setting => `${setting.key} ${text(setting)}`).join(', ')));
  const inOrder = choices.every(choice => choice.every((setting, i) => setting.key === keys[i]));
  const values = choices.map(choice => choice[0].value);
  return {
    index, title: keys.join(', '),
    labels: inOrder ? labels : choices.map(choice => choice.map(s => `${s.key} ${text(s)}`).join(', ')),
    numbers: single && values.every(value => typeof value === 'number') ? values : undefined,
    values,
  };
}

/** What can be plotted: each has a name, and gives a point's number or undefined. Some also give its `range`. */
function sweepMeasures(sweep, axes, fusion) {
  const done = sweep.points.filter(point => point.status === 'ok');
  const scaled = (name, of, unitOf, range) => {
    const unit = unitOf(most(done.map(of)));
    return {name: `${name} (${unit.name})`, of: point => of(point) / unit.size,
            range: point => range?.(point)?.map(end => end / unit.size)};
  };
  const swept = new Set(sweep.axes.flat(2).map(setting => setting.key).concat('format'));
  const measures = [
    scaled('Time', point => point.seconds, timeUnit, point => point.seconds_range),
    scaled('DRAM traffic', dramBytes, byteUnit),
    ...sweep.columns.filter(key => !swept.has(key) && done.some(point => typeof point[key] === 'number'))
      .map(key => ({name: key, of: point => point[key]}))];
  if (!fusion) return measures;

  const levels = Object.keys(kLevelColours);
  const base = fusion.values.indexOf(levels.find(level => fusion.values.includes(level)));
  const byPlace = new Map(done.map(point => [point.at.join(), point]));
  const gain = (name, cycles) => ({name, isGain: true, base, of: point => {
    const unfused = byPlace.get(point.at.map((at, axis) => (axis === fusion.index ? base : at)).join());
    return unfused && cycles(unfused) / cycles(point);
  }});
  const over = `Speed-up over ${fusion.values[base]}`;
  const range = point => (fusion.values[base] === 'none' ? point.speedup_range : undefined);
  return [{...gain(over, point => point.cycles), range},
          gain(`${over}, without launch cost, same plan`, point => point.cycles - point.cycles_launch), ...measures];
}

/** A chart over one axis. The reader picks the measure, the axis that gives the curves, and the rest. */
function addCurves(sweep, x, others, measures, fusion, first) {
  const measure = measures[first];
  const chart = addChart(`${measure.isGain ? 'Gain from fusion' : 'Results'} over ${x.title}`, '');
  const draw = () => {
    const y = measures[shown.index];
    const curves = others[by.index];
    others.forEach((axis, i) => { held[i].element.hidden = axis === curves; });
    const points = sweep.points
      .filter(p => p.status === 'ok' && others.every((a, i) => a === curves || p.at[a.index] === held[i].index))
      .filter(p => !(y.isGain && curves === fusion && p.at[fusion.index] === y.base))
      .map(p => ({at: p.at[x.index], y: y.of(p), low: y.range?.(p)?.[0], high: y.range?.(p)?.[1],
                  series: curves ? curves.labels[p.at[curves.index]] : ''}))
      .filter(point => Number.isFinite(point.y))
      .map(point => ({...point, tip: `${x.labels[point.at]} ${point.series}: ${digits(point.y)}` +
        (point.high === undefined ? '' : `, range ${digits(point.low)} to ${digits(point.high)}`)}));
    const series = distinct(curves?.labels ?? ['']).filter(name => points.some(point => point.series === name))
      .map(name => [name, curves === fusion ? kLevelColours[name] : undefined]);
    chart.draw(curveChart({points, series, seriesTitle: curves?.title, x, yTitle: y.name}));
  };
  const natural = measure.isGain ? others.findLastIndex(axis => axis !== fusion) : others.indexOf(fusion);
  const shown = chooser('Show', measures.map(m => m.name), first, draw);
  const by = chooser('A curve for each', others.map(axis => axis.title), Math.max(natural, 0), draw);
  // Start from the last point that has a result, at the highest fusion level.
  const rank = point => (point.status === 'ok' ? 1 + Object.keys(kLevelColours).indexOf(point.fusion) : 0);
  const start = sweep.points.reduce((best, point) => (rank(point) >= rank(best) ? point : best));
  const held = others.map(axis => chooser(axis.title, axis.labels, start.at[axis.index], draw));
  chart.controls.append(shown.element, ...(others.length > 1 ? [by.element] : []), ...held.map(h => h.element));
  draw();
}

function sweepPage(sweep) {
  const axes = sweep.axes.map(describeAxis);
  const varied = axes.filter(axis => axis.labels.length > 1);
  const fusion = varied.find(axis => axis.title === 'fusion');
  const withStatus = status => sweep.points.filter(point => point.status === status).length;
  addHeader(sweep.sweep, `${axes.map(axis => `${axis.title}: ${clip(axis.labels.join(' | '), 120)}`).join('. ')}.`);
  addFigures([['Points', count(sweep.points.length), `swsim ${sweep.version}`], ['Ok', count(withStatus('ok'))],
              ['Infeasible', count(withStatus('infeasible')), 'do not fit the chip'],
              ['Failed', count(withStatus('failed'))]]);

  if (withStatus('ok') > 0) {
    const measures = sweepMeasures(sweep, axes, fusion);
    const across = varied.filter(axis => axis !== fusion).sort((a, b) => !a.numbers - !b.numbers);
    for (const x of across.length > 0 ? across : [axes[0]]) {
      const others = varied.filter(axis => axis !== x);
      if (fusion) addCurves(sweep, x, others, measures, fusion, 0);
      addCurves(sweep, x, others, measures, fusion, measures.findIndex(measure => !measure.isGain));
    }
  }
  const ifDone = text => point => (point.cycles === undefined ? '' : text(point));
  const ifAny = (heading, key, text) => (sweep.points.some(point => point[key]) ?
    [[heading, point => (point[key] ? text(point[key]) : ''), true]] : []);
  addTable('Points', 'results.csv has every column.', [
    ...axes.map(axis => [axis.title, point => axis.labels[point.at[axis.index]]]),
    ['Time', ifDone(point => timeUnit(point.seconds).text), true],
    ...ifAny('Its range', 'seconds_range', timeRange),
    ...ifAny('Speed-up', 'speedup', times),
    ...ifAny('Its range', 'speedup_range', timesRange),
    ['GFLOPS', ifDone(point => digits(point.gflops)), true],
    ['DRAM traffic', ifDone(point => byteUnit(dramBytes(point)).text), true],
    ['Bottleneck', point => point.bottleneck ?? ''],
    ['Status', point => (point.error ? `${point.status}: ${point.error}` : point.status)],
  ], sweep.points);
}
