// Charts with two numeric axes.
const kPlotHeight = 260;
const kPosition = {x: scaled('x', 'x'), y: scaled('y', 'y')};

/** Outlines, so that one point does not hide another. A `crossed` point is a cross, above the rest and larger. */
function markers(points, styles) {
  const rows = points.map(point => ({
    size: 46,
    fill: 'transparent',
    opacity: 1,
    stroke: styles[point.series].colour,
    ...point,
    shape: point.crossed ? kCross : styles[point.series].shape,
  }));
  const isCross = row => row.shape === kCross;
  return layer(
    'symbol',
    [...rows.filter(row => !isCross(row)), ...rows.filter(isCross).map(row => ({...row, size: 130}))],
    {...kPosition, ...fields('shape', 'size', 'fill', 'stroke', 'opacity'), strokeWidth: {value: 1.5}},
    {name: 'values'},
  );
}

/** A line through [x, y] pairs. */
const guideLine = ({through, colour = kInk, dash = [], weight = 1.2}) =>
  layer(
    'line',
    through.map(([x, y]) => ({x, y})),
    {...kPosition, stroke: {value: colour}, strokeDash: {value: dash}, strokeWidth: {value: weight}},
    {clip: true},
  );

/** An axis that holds the values with a margin. It is logarithmic if they span more than a factor of `spread`. */
function axisAround(title, values, spread) {
  const [low, high] = values.length > 0 ? [least(values), most(values)] : [0, 1];
  const log = low > 0 && high > spread * low;
  const flat = Math.abs(low) / 10 || 1;
  return {title, log, padding: 24, domain: low < high ? [low, high] : [low - flat, high + flat]};
}

/**
 * A point has `x`, `y`, `series` (an index) and `tip`. It may have a `label`, and `xRange` and `yRange` for error
 * bars.
 */
function scatterChart({points, guides, series, x, y}, width) {
  const styles = styled(series);
  const bars = (range, encoding) =>
    layer(
      'rule',
      points
        .filter(point => point[range])
        .map(point => ({
          x: point.x,
          y: point.y,
          low: point[range][0],
          high: point[range][1],
          stroke: styles[point.series].colour,
        })),
      {...kPosition, ...encoding, stroke: {field: 'stroke'}, strokeOpacity: {value: 0.45}},
      {name: `ranges ${range}`},
    );
  return frame(
    {
      x,
      y,
      height: kPlotHeight + 20,
      series: series.length > 1 ? styles : [],
      layers: [
        ...guides.map(guideLine),
        bars('xRange', {x: scaled('x', 'low'), x2: scaled('x', 'high')}),
        bars('yRange', {y: scaled('y', 'low'), y2: scaled('y', 'high')}),
        markers(points, styles),
        textLayer(
          points.filter(point => point.label).map(point => ({...point, text: point.label})),
          {x: {...kPosition.x, offset: -5}, y: {...kPosition.y, offset: 4}, align: {value: 'right'}},
        ),
      ],
    },
    width,
  );
}

/** Curves that would hide each other become one, which has all their names. */
function joinEqualCurves(curves, near) {
  const same = (a, b) => (a === undefined ? b === undefined : near(a, b));
  const groups = [];
  for (const curve of curves) {
    const group = groups.find(([first]) =>
      first.points.every(
        (p, i) =>
          p.crossed === curve.points[i].crossed &&
          ['y', 'low', 'high'].every(key => same(p[key], curve.points[i][key])),
      ),
    );
    if (group) group.push(curve);
    else groups.push([curve]);
  }
  return groups.map(group => {
    const [first] = group;
    const exact = group.every(curve => curve.points.every((p, i) => p.y === first.points[i].y));
    return {
      ...first,
      name: group.map(curve => curve.name).join(exact ? ' = ' : ' ≈ '),
      points: first.points.map((p, i) => ({...p, tip: group.map(curve => curve.points[i].tip).join('\n')})),
    };
  });
}

/** An axis over places that were chosen, logarithmic if that spaces them more evenly. */
function axisThrough(title, places) {
  const narrowest = values => least(values.slice(1).map((v, i) => v - values[i])) / (values.at(-1) - values[0]);
  return {
    title,
    domain: [places[0], places.at(-1)],
    padding: 16,
    ticks: places.length <= 12 ? places : undefined,
    log: places[0] > 0 && narrowest(places.map(Math.log)) > 1.001 * narrowest(places),
  };
}

/**
 * A curve has a `name`, and a point for each of `x.places`, which ascend. A point has `y` and `tip`, unless it is a
 * gap. With `low` and `high` it has a band.
 */
function curveChart({curves: all, seriesTitle, x, yTitle, reference}, width) {
  const values = all
    .flatMap(curve => curve.points.flatMap(p => [p.y, p.low, p.high]))
    .filter(Number.isFinite)
    .concat(reference ?? []);
  const around = axisAround(yTitle, values, 100);
  // A ratio is seen against its reference, and anything else against zero.
  const y =
    around.log || reference !== undefined
      ? around
      : {title: yTitle, domain: [least([...values, 0]), 1.06 * most([...values, 0]) || 1]};
  const place = vega
    .scale(y.log ? 'log' : 'linear')()
    .domain(y.domain)
    .range([0, kPlotHeight]);
  const curves = styled(joinEqualCurves(all, (a, b) => Math.abs(place(a) - place(b)) < 0.75)).map(curve => ({
    ...curve,
    look: 'curve',
  }));
  // On a dense curve only some markers show, at other places on each. The rest are still there to hover over.
  const every = Math.ceil(x.places.length / 16);
  const points = curves.map((curve, series) =>
    curve.points.map((p, i) => {
      const defined = p.y !== undefined;
      const alone = curve.points[i - 1]?.y === undefined && curve.points[i + 1]?.y === undefined;
      return {
        ...p,
        series,
        x: x.places[i],
        defined,
        y: p.y ?? y.domain[0],
        opacity: alone || (i + series) % every === 0 ? 1 : 0,
      };
    }),
  );
  const band = (rows, i) =>
    layer(
      'area',
      rows.some(row => row.high !== undefined)
        ? rows.map(row => ({x: row.x, low: row.low ?? row.y, high: row.high ?? row.y, defined: row.defined}))
        : [],
      {
        x: kPosition.x,
        y: scaled('y', 'low'),
        y2: scaled('y', 'high'),
        defined: {field: 'defined'},
        fill: {value: curves[i].colour},
        fillOpacity: {value: Math.min(0.18, 0.6 / curves.length)},
      },
      {name: `band band${i}`},
    );
  const line = (rows, i) =>
    layer(
      'line',
      rows.map(({tip, ...row}) => row),
      {
        ...kPosition,
        defined: {field: 'defined'},
        stroke: {value: curves[i].colour},
        strokeDash: {value: curves[i].dash},
        strokeWidth: {value: 1.8},
      },
      {name: `curve curve${i}`},
    );
  const level = layer('rule', reference === undefined ? [] : [{y: reference}], {
    y: kPosition.y,
    x: {value: 0},
    x2: {signal: 'width'},
    stroke: {value: kGrey},
  });
  return frame(
    {
      x: axisThrough(x.title, x.places),
      y,
      height: kPlotHeight,
      seriesTitle,
      series: curves.filter(curve => curve.name),
      layers: [
        level,
        ...points.map(band),
        ...points.map(line),
        markers(
          points.flat().filter(p => p.defined),
          curves,
        ),
      ],
    },
    width,
  );
}
