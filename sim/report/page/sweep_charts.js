// A sweep's charts. `study` has the `sweep`, its `varied` axes, the `fusion` axis if that is one, and the `measures`.
const kMostCurves = 24;
const kMostSweepBars = 600;
const kRangeMeaning = 'meant to hold nine measurements in ten';

/** A measure in one unit that suits `points`. */
function inUnit(measure, points) {
  const unit = measure.unitOf(most(points.map(measure.of).filter(Number.isFinite).map(Math.abs).concat(0)));
  const text = value => `${digits(value)}${unit.name.match(/^[×%]?$/) ? '' : ' '}${unit.name}`;
  const of = point => (Number.isFinite(measure.of(point)) ? measure.of(point) / unit.size : undefined);
  const range = point => measure.range(point)?.map(end => end / unit.size);
  return {
    title: withUnit(measure.name, unit.name),
    of,
    range,
    text,
    tip: point =>
      `${measure.name}: ${text(of(point))}${range(point) ? `, range ${range(point).map(text).join(' to ')}` : ''}`,
  };
}

const settingsText = (axes, point) => axes.map(axis => axis.whole[point.at[axis.index]]).join(', ');
const pointTip = (study, point, ...measures) =>
  [settingsText(study.varied, point), ...measures.map(measure => measure.tip(point)), point.error]
    .filter(line => line)
    .join('\n');

/** At most `limit` items, evenly spread and with both ends. */
const spread = (items, limit) =>
  items.length <= limit
    ? items
    : Array.from({length: limit}, (_, i) => items[Math.round((i * (items.length - 1)) / (limit - 1))]);

/** Each of `series` has its `points` by their choice on `x`. */
function curvesOver(study, {x, y, series, seriesTitle, reference}, width) {
  const {order, lead} = x.ordered;
  // The unit of a typical value gives 16 to 1,024 KiB, where that of the largest would give 0.015625 MiB.
  const unit = parameterUnit(lead.values[order[Math.floor((order.length - 1) / 4)]], lead.unit);
  const curves = series.map(({points, ...style}) => ({
    ...style,
    points: order
      .map(at => points.get(at))
      .map(point =>
        point
          ? {
              y: y.of(point),
              low: y.range(point)?.[0],
              high: y.range(point)?.[1],
              crossed: point.status !== 'ok',
              tip: pointTip(study, point, y),
            }
          : {},
      ),
  }));
  return curveChart(
    {
      curves,
      seriesTitle,
      yTitle: y.title,
      reference,
      x: {title: withUnit(lead.key, unit.name), places: order.map(at => lead.values[at] / unit.size)},
    },
    width,
  );
}

function barsOver(study, {x, y, places, series, seriesTitle, reference}, width) {
  const rows = places.flatMap((at, bar) =>
    series.flatMap(({points}, i) =>
      only(points.has(at), () => {
        const point = points.get(at);
        return {
          bar,
          series: i,
          value: y.of(point),
          low: y.range(point)?.[0],
          high: y.range(point)?.[1],
          faint: point.status !== 'ok',
          note: y.text(y.of(point)),
          tip: pointTip(study, point, y),
        };
      }),
    ),
  );
  return barChart(
    {
      labels: places.map(at => (x.title === 'workload' ? x.labels : x.whole)[at]),
      rows,
      grouped: true,
      series: series.map(({name, colour}) => ({name, colour})),
      seriesTitle,
      title: y.title,
      reference,
    },
    width,
  );
}

/** The measure over `x`, with a series for each choice of `by`, if any, and the `held` [axis, choice] pairs. */
function drawOver(study, measure, x, by, held, width) {
  const isBase = point => by === study.fusion && by && point.at[by.index] === measure.base;
  const slice = study.sweep.points.filter(p => held.every(([axis, at]) => p.at[axis.index] === at) && !isBase(p));
  const points = slice.filter(point => hasResult(point) && Number.isFinite(measure.of(point)));
  const seriesOf = point => (by ? point.at[by.index] : 0);
  const present = distinct(points.map(seriesOf)).sort(ascending);
  const series = spread(present, kMostCurves).map(at => ({
    name: by?.labels[at] ?? '',
    colour: by === study.fusion ? kLevelColours[by?.labels[at]] : undefined,
    points: new Map(points.filter(point => seriesOf(point) === at).map(point => [point.at[x.index], point])),
  }));
  const places = x.ordered?.order ?? spread([...x.labels.keys()], Math.floor(kMostSweepBars / (series.length || 1)));
  const y = inUnit(measure, points);
  const reference = measure.base === undefined ? undefined : 1;
  const plot = {x, y, places, series, seriesTitle: by?.single && by.title, reference};
  const fixed = held.map(([axis, at]) => axis.whole[at]);
  // Bars of one series have no legend to name it.
  if (!x.ordered && by && series.length === 1) fixed.push(by.whole[present[0]]);
  const thinned = (shown, all, axis) =>
    shown < all && `${shown} of the ${count(all)} values of ${axis.title} are shown.`;
  const notes = [
    fixed.length > 0 && `Held at ${fixed.join(', ')}.`,
    ...(x.ordered ? followersNote(x) : []),
    points.some(y.range) && `${x.ordered ? 'A band' : 'A black line'} is a range ${kRangeMeaning}.`,
    points.some(point => point.status !== 'ok') && `${x.ordered ? 'A cross' : 'A pale bar'} is over a limit.`,
    points.length < slice.length && `Not drawn: ${counted(slice.length - points.length, 'point')} without this result.`,
    thinned(series.length, present.length, by),
    thinned(places.length, x.labels.length, x),
  ];
  return {notes: notes.filter(note => note), specification: (x.ordered ? curvesOver : barsOver)(study, plot, width)};
}

/** A chart over one axis. The reader picks the measure, the axis that gives the series, and where the rest are held. */
function chartOver(study, x, first) {
  const {measures, fusion, sweep} = study;
  const others = study.varied.filter(axis => axis !== x);
  const isGain = measures[first].base !== undefined;
  const fewest = others.findLastIndex(axis => axis !== fusion && axis.labels.length <= 12);
  const natural = (isGain || !fusion) && fewest >= 0 ? fewest : others.indexOf(fusion);
  // Start from the last point that has a result, within the limits and at the highest fusion level if there is one.
  const rank = point =>
    hasResult(point) ? 2 * Object.keys(kLevelColours).indexOf(point.fusion) + (point.status === 'ok') : -1;
  const start = sweep.points.reduce((best, point) => (rank(point) >= rank(best) ? point : best));
  return {
    title: `${isGain ? 'Gain from fusion' : 'Results'} over ${x.title}`,
    choices: [
      choice(
        'Show',
        measures.map(measure => measure.name),
        first,
      ),
      choice(
        x.ordered ? 'A curve for each' : 'A bar for each',
        ['(nothing)', ...others.map(axis => axis.title)],
        natural + 1,
      ),
      ...others.map((axis, i) => choice(axis.title, axis.labels, start.at[axis.index], ([, by]) => by === i + 1)),
    ],
    draw: ([shown, by, ...at], width) =>
      drawOver(
        study,
        measures[shown],
        x,
        others[by - 1],
        others.map((axis, i) => [axis, at[i]]).filter((_, i) => i !== by - 1),
        width,
      ),
  };
}
