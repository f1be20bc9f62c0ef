// A sweep's Pareto chart. The program has marked the points that are on a front.

/** The steps between the points of a front, with the corners on the side that they beat. */
function frontLine(front, xIsMaximised) {
  const order = [...front].sort((a, b) => (xIsMaximised ? b.x - a.x : a.x - b.x));
  return order.flatMap((point, i) => [...only(i > 0, () => [point.x, order[i - 1].y]), [point.x, point.y]]);
}

/** Numbers up to twelve points of a front, from left to right, and returns their notes. Close ones share a number. */
function numberFront(front, x, y, axes, width) {
  const place = (axis, length) =>
    vega
      .scale(axis.log ? 'log' : 'linear')()
      .domain(axis.domain)
      .range([0, length]);
  const [across, up] = [place(x, width - 140), place(y, kPlotHeight - 30)];
  const close = (a, b) => Math.abs(across(a.x) - across(b.x)) < 16 && Math.abs(up(a.y) - up(b.y)) < 11;
  const groups = [];
  for (const mark of spread(
    [...front].sort((a, b) => a.x - b.x),
    12,
  )) {
    const group = groups.find(([first]) => close(first, mark));
    if (group) group.push(mark);
    else groups.push([Object.assign(mark, {label: `${groups.length + 1}`})]);
  }
  const name = ({point}) => settingsText(axes, point) || point.workload;
  return groups.map(group => `${group[0].label}: ${group.map(name).join('; beside it ')}`);
}

/** A series for each workload and fusion level. Shapes are for levels, and so are colours in a single workload. */
function frontSeries(points, workloads) {
  const colours = styled(workloads.map(name => ({name})));
  const levels = distinct(points.map(point => point.fusion));
  return workloads
    .flatMap((workload, w) =>
      levels.map((fusion, level) => ({
        workload,
        fusion,
        shape: kShapes[level],
        colour: workloads.length > 1 ? colours[w].colour : kLevelColours[fusion],
        name: `${workload}, fusion ${fusion}`,
      })),
    )
    .filter(one => points.some(point => isOfSeries(point, one)));
}
const isOfSeries = (point, {workload, fusion}) =>
  point.status === 'ok' && point.workload === workload && point.fusion === fusion;

/** Every point of the workloads, with their fronts. */
function drawFront(study, measures, workloads, width) {
  const {sweep} = study;
  const shown = sweep.points.filter(
    point =>
      hasResult(point) &&
      workloads.includes(point.workload) &&
      measures.every(measure => Number.isFinite(measure.of(point))),
  );
  const [x, y] = measures.map(measure => inUnit(measure, shown));
  const series = frontSeries(shown, workloads);
  const marks = shown
    .map(point => {
      const index = point.status === 'ok' ? series.findIndex(one => isOfSeries(point, one)) : series.length;
      return {
        point,
        x: x.of(point),
        y: y.of(point),
        series: index,
        tip: pointTip(study, point, x, y),
        ...(point.pareto
          ? {fill: series[index].colour, size: 70, xRange: x.range(point), yRange: y.range(point)}
          : {size: 34, opacity: 0.75}),
      };
    })
    .sort((a, b) => a.point.pareto - b.point.pareto);
  const front = marks.filter(mark => mark.point.pareto);
  const axisFor = (measure, end) =>
    axisAround(
      measure.title,
      marks.flatMap(mark => [mark[end], ...(mark[`${end}Range`] ?? [])]),
      8,
    );
  const axes = {x: axisFor(x, 'x'), y: axisFor(y, 'y')};
  const goals = Object.keys(sweep.pareto);
  const plotsGoals = goals.length === 2 && goals.every(key => measures.some(measure => measure.key === key));
  const guides = plotsGoals
    ? workloads.map(workload => ({
        colour: kGrey,
        through: frontLine(
          front.filter(mark => mark.point.workload === workload),
          sweep.pareto[measures[0].key] === 'max',
        ),
      }))
    : [];
  const notes = [
    `Filled points are on the Pareto front of ${workloads.length > 1 ? 'their workload' : workloads[0]}, for ` +
      `${goals.map(key => `${sweep.pareto[key] === 'max' ? 'most' : 'least'} ${key}`).join(' and ')}.`,
    ...only(
      front.some(mark => mark.xRange || mark.yRange),
      () => `A line through one is a range ${kRangeMeaning}.`,
    ),
    ...numberFront(front, axes.x, axes.y, study.varied, width),
  ];
  const over = only(
    shown.some(point => point.status !== 'ok'),
    () => ({name: 'over a limit', colour: kGrey, shape: kCross}),
  );
  return {
    notes,
    specification: scatterChart(
      {points: marks.map(({point, ...mark}) => mark), guides, series: [...series, ...over], ...axes},
      width,
    ),
  };
}

function paretoChart(study) {
  const measures = study.measures.filter(measure => measure.key);
  const wanted = distinct([...Object.keys(study.sweep.pareto), 'seconds', 'joules', 'dram_bytes'])
    .map(key => measures.findIndex(measure => measure.key === key))
    .filter(index => index >= 0);
  const names = measures.map(measure => measure.name);
  const workloads = distinct(study.sweep.points.map(point => point.workload));
  return {
    title: 'Pareto front',
    wide: true,
    choices: [
      choice('Across', names, wanted[0]),
      choice('Up', names, wanted[1]),
      choice('workload', ['(all)', ...workloads], 0, () => workloads.length < 2),
    ],
    draw: ([across, up, workload], width) =>
      drawFront(study, [measures[across], measures[up]], workload ? [workloads[workload - 1]] : workloads, width),
  };
}
