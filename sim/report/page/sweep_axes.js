// What a sweep can be plotted over, and what can be plotted.
const hasResult = point => point.status === 'ok' || point.status === 'over_limit';

/** The unit in which to show a parameter's value, given its base unit. */
function parameterUnit(value, base = '') {
  const from =
    (smallest, ...names) =>
    () =>
      unitFor(value, smallest, names);
  const known = {
    B: capacityUnit,
    s: timeUnit,
    Hz: from(1e6, 'MHz', 'GHz'),
    'T/s': from(1e6, 'MT/s'),
    J: from(1e-12, 'pJ', 'nJ'),
    W: from(1e-3, 'mW', 'W'),
    A: from(1e-3, 'mA', 'A'),
    mm2: from(1, 'mm²'),
  };
  return known[base]?.(value) ?? {name: base, size: 1};
}

function valueText(value, base) {
  if (typeof value !== 'number') return String(value) || 'none';
  const unit = parameterUnit(value, base);
  const number = Number((value / unit.size).toPrecision(10)); // without commas, since it stands in lists
  return `${number} ${number === 1 && base === 'cycles' ? 'cycle' : unit.name}`.trim();
}

/** For each key of an axis: its `unit`, and the value that each choice sets or leaves it at, if that is one value. */
function keysOf(choices, index, points) {
  const settings = choices.flat();
  return distinct(settings.map(setting => setting.key)).map(key => {
    const left = choices.map(choice => (choice.some(setting => setting.key === key) ? null : new Set()));
    for (const point of points) left[point.at[index]]?.add(point[key]);
    const values = choices.map((choice, i) =>
      left[i] ? (left[i].size === 1 ? [...left[i]][0] : undefined) : choice.find(setting => setting.key === key).value,
    );
    return {key, values, unit: settings.find(setting => setting.key === key).unit};
  });
}

/** If an axis is ordered: the `order` of its choices, the key that leads, and those that rise or fall with it. */
function orderOf(keys) {
  const lead = keys.find(
    ({values}) => values.length > 1 && values.every(Number.isFinite) && distinct(values).length === values.length,
  );
  if (!lead) return undefined;
  const order = [...lead.values.keys()].sort((a, b) => lead.values[a] - lead.values[b]);
  const follows = ({values}) =>
    values.every(value => value !== undefined && value === values[0]) ||
    [1, -1].some(sign => order.slice(1).every((choice, i) => sign * (values[choice] - values[order[i]]) >= 0));
  return keys.every(follows) ? {order, lead, followers: keys.filter(key => key !== lead)} : undefined;
}

/**
 * An axis is one swept key, or several that move together. Each choice has a `whole` label with its keys, and a
 * label for where `title` stands beside it.
 */
function describeAxis(choices, index, points) {
  const keys = keysOf(choices, index, points);
  const whole = choices.map(
    choice => choice.map(s => `${s.key} ${valueText(s.value, s.unit)}`).join(', ') || 'unchanged',
  );
  const single = keys.length === 1 && choices.every(choice => choice.length === 1);
  const ordered = orderOf(keys);
  const title = ordered?.lead.key ?? (single ? keys[0].key : 'design');
  return {
    index,
    keys,
    whole,
    ordered,
    title,
    single,
    labels: single ? choices.map(([{value, unit}]) => valueText(value, unit)) : whole,
  };
}

/** Axes that would have one title are numbered. */
function describeAxes(sweep) {
  const axes = sweep.axes.map((choices, index) => describeAxis(choices, index, sweep.points));
  return axes.map(axis => {
    const alike = axes.filter(other => other.title === axis.title);
    return alike.length > 1 ? {...axis, title: `${axis.title} ${alike.indexOf(axis) + 1}`} : axis;
  });
}

const listOf = texts => (texts.length > 12 ? `${texts.slice(0, 3).join(', ')}, …, ${texts.at(-1)}` : texts.join(', '));

/** What moves along an ordered axis besides the key that it is marked in. */
function followersNote({ordered: {order, lead, followers}}) {
  const path = ({key, values, unit}) => {
    const texts = order.map(choice => valueText(values[choice], unit));
    return `${key} ${distinct(texts).length === 1 ? texts[0] : listOf(texts)}`;
  };
  return only(followers.length > 0, () => `Moving with ${lead.key}: ${followers.map(path).join('; ')}.`);
}

/** The name of a column of results, and a function from a value to its unit. */
function describeColumn(key, units) {
  const plain = name => () => ({name, size: 1});
  const known = {
    seconds: ['Time', timeUnit],
    joules: ['Energy', energyUnit],
    watts: ['Power', plain('W')],
    area_mm2: ['Area', plain('mm²')],
    gflops: ['Performance', plain('GFLOPS')],
    speedup: ['Speed-up over none', plain('×')],
    dram_bytes: ['DRAM traffic', byteUnit],
    memory_peak_bytes: ['Peak memory', capacityUnit],
  };
  const rules = [
    [/^joules_/, energyUnit],
    [/^seconds/, timeUnit],
    [/^utilisation\./, () => ({name: '%', size: 0.01})],
    [/bytes_per_second$/, () => ({name: 'GB/s', size: 1e9})],
    [/^ldm_peak_bytes$/, capacityUnit],
    [/bytes$/, byteUnit],
  ];
  const large = value =>
    unitFor(
      value,
      1,
      ['', 'thousand', 'million', 'billion'].map(multiple => `${multiple} ${units[key] ?? ''}`.trim()),
    );
  return known[key] ?? [key, rules.find(([pattern]) => pattern.test(key))?.[1] ?? large];
}

/** A measure has a `key`, a `name`, `unitOf`, and `of(point)`, which may give undefined. Some also have a `range`. */
function sweepMeasures(sweep, axes) {
  const done = sweep.points.filter(hasResult);
  const swept = new Map(axes.flatMap(axis => axis.keys).map(({key, unit}) => [key, unit]));
  const measure = (key, of = point => point[key]) => {
    const [name, unitOf] = swept.has(key)
      ? [key, value => parameterUnit(value, swept.get(key))]
      : describeColumn(key, sweep.units);
    return {key, name, unitOf, of, range: point => point[`${key}_range`]};
  };
  const keys = distinct(['seconds', 'joules', 'watts', 'area_mm2', ...sweep.columns]).filter(
    key =>
      key !== 'format' &&
      (!swept.has(key) || key in sweep.pareto) &&
      done.some(point => typeof point[key] === 'number'),
  );
  return keys.flatMap(key => [measure(key), ...only(key === 'seconds', () => measure('dram_bytes', dramBytes))]);
}

/** The gains over the lowest fusion level that was swept, whose index is their `base`. */
function gainMeasures(sweep, fusion) {
  const level = Object.keys(kLevelColours).find(name => fusion.labels.includes(name));
  const base = fusion.labels.indexOf(level);
  const byPlace = new Map(sweep.points.filter(hasResult).map(point => [point.at.join(), point]));
  const gain = (name, cost) => ({
    name,
    base,
    unitOf: () => ({name: '×', size: 1}),
    range: () => undefined,
    of: point => {
      const unfused = byPlace.get(point.at.map((at, axis) => (axis === fusion.index ? base : at)).join());
      return unfused && cost(unfused) / cost(point);
    },
  });
  return [
    {...gain(`Speed-up over ${level}`, point => point.cycles), range: point => point.speedup_range},
    gain(`Speed-up over ${level}, without launch cost, same plan`, point => point.cycles - point.cycles_launch),
    ...only(sweep.columns.includes('joules'), () => gain(`Energy gain over ${level}`, point => point.joules)),
  ];
}
