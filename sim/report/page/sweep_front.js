// A sweep's Pareto chart. The program has marked the points that are on a front.

/** The steps between the points of a front, with the corners on the side that they beat. */
function frontLine(front, xIsMaximised) {
  const order = [...front].sort((a, b) => (xIsMaximised ? b.x - a.x : a.x - b.x));
  return order.flatMap((point, i) => [...only(i > 0, () => [point.x, order[i - 1].y]), [point.x, point.y]]);
}

/** Numbers the places of a front, from left to right, and returns a note for each. Close ones share a label. */
function numberFront(front, x, y, axes, width) {
  const place = (axis, length) =>
    vega
      .scale(axis.log ? 'log' : 'linear')()
      .domain(axis.domain)
      .range([0, length]);
  const [across, up] = [place(x, width - 100), place(y, kPlotHeight)];
  const labelled = [];
  return [...front]
    .sort((a, b) => a.x - b.x)
    .map((mark, i) => {
      const near = labelled.find(
        other => Math.abs(across(other.x) - across(mark.x)) < 18 && Math.abs(up(other.y) - up(mark.y)) < 12,
      );
      if (near) near.label += `,${i + 1}`;
      else labelled.push(Object.assign(mark, {label: `${i + 1}`}));
      return `${i + 1}: ${settingsText(axes, mark.point) || mark.point.workload}`;
    });
}

/** Every point of the workloads, with their fronts. Colours are for workloads, or in a single one for fusion levels. */
function drawFront(study, measures, workloads, width) {
  const {sweep} = study;
  const shown = sweep.points.filter(
    point =>
      hasResult(point) &&
      workloads.includes(point.workload) &&
      measures.every(measure => Number.isFinite(measure.of(point))),
  );
  const [x, y] = measures.map(measure => inUnit(measure, shown));
  const kind = workloads.length > 1 ? 'workload' : 'fusion';
  const names = distinct(shown.map(point => point[kind]));
  const series = styled(
    names.map(name => (kind === 'fusion' ? {name: `fusion ${name}`, colour: kLevelColours[name]} : {name})),
  );
  const marks = shown
    .map(point => {
      const index = point.status === 'ok' ? names.indexOf(point[kind]) : names.length;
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
    ...(front.length <= 12 ? numberFront(front, axes.x, axes.y, study.varied, width) : []),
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
