const relativeError = point => point.simulated / point.measured - 1;

function addValidationSet(set) {
  const points = set.points.filter(point => point.measured > 0 && point.simulated > 0).map(point => ({
    x: point.measured, y: point.simulated, series: point.scored ? 'scored' : 'not scored',
    tip: `${point.label}: ${digits(point.simulated)} simulated, ${digits(point.measured)} measured`}));
  if (points.length === 0) return;
  const values = points.flatMap(point => [point.x, point.y]);
  const domain = [least(values) / 1.15, most(values) * 1.15];
  const kind = set.reference ? " Our compiler's code beside theirs, so a difference is no error." : '';
  addChart(set.name, `${set.source}.${kind} The dashed lines are 10% off.`).draw(scatterChart({
    points, series: [['scored'], ...(set.points.every(point => point.scored) ? [] : [['not scored', '#9aa4b0']])],
    height: 260, guides: [1, 0.9, 1.1].map(slope => domain.map(x => [x, slope * x])),
    x: {title: `Measured (${set.unit})`, domain}, y: {title: `Simulated (${set.unit})`, domain}}));
}

function validatePage({sets, version}) {
  addHeader('Simulated beside measured', `swsim ${version} against measurements from the real chip.`);
  const models = sets.filter(set => !set.reference);
  addChart('Mean error', 'The mean over the scored points of |simulated − measured| / measured.', true).draw(barChart({
    labels: models.map(set => set.name), series: [['mean']], title: 'Error (%)', thickness: 26,
    notes: models.map(set => `${percent(set.mean_error)} (worst ${percent(set.worst_error)}, ` +
                           `${set.points.filter(point => point.scored).length} points)`),
    rows: models.map((set, bar) => ({bar, series: 'mean', value: 100 * set.mean_error, tip: set.source}))}));
  sets.forEach(addValidationSet);
  addTable('Points', '', [
    ['Set', row => row.set.name], ['Point', row => row.label],
    ['Measured', row => digits(row.measured), true], ['Simulated', row => digits(row.simulated), true],
    ['Unit', row => row.set.unit], ['Error', row => percent(relativeError(row)), true],
    ['Scored', row => (row.scored ? 'yes' : 'no')],
  ], sets.flatMap(set => set.points.map(point => ({...point, set}))));
}
