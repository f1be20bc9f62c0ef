// Vega specifications. Rows have fixed field names, so a user's text is only ever a value.
const kPalette = ['#2f6db5', '#e8842c', '#3a9d6b', '#c8474d', '#8a63b8', '#8c6450', '#d974b5', '#79838f',
                  '#b3a829', '#2aaec2'];

const kChartDefaults = {
  autosize: {type: 'fit-x', contains: 'padding'},
  padding: 6,
  background: 'white',
  config: {
    axis: {labelFontSize: 11, labelColor: '#39434f', titleFontSize: 12, titleFontWeight: 'normal', titlePadding: 8,
           gridColor: '#e8ebef', domainColor: '#9aa4b0', tickColor: '#9aa4b0', labelLimit: 300},
    legend: {orient: 'bottom', direction: 'horizontal', labelFontSize: 11, labelLimit: 260, columnPadding: 14,
             rowPadding: 4, titleFontSize: 12, titleFontWeight: 'normal', offset: 12},
    text: {fontSize: 11, fill: '#39434f'},
  },
};

const field = (scale, name) => ({scale, field: name});
const marks = (type, data, update) => ({type, from: {data}, encode: {update: {tooltip: {field: 'tip'}, ...update}}});
const upright = value => ({type: 'rule', encode: {update: {
  x: {scale: 'x', value}, y: {value: 0}, y2: {signal: 'height'}, stroke: {value: '#1c2430'}, strokeDash: {value: [3, 3]}}}});

/** `series` holds [name, colour]; a colour may be left out. */
function colourScale(series) {
  return {name: 'colour', type: 'ordinal', domain: series.map(([name]) => name),
          range: series.map(([, colour], i) => colour ?? kPalette[i % kPalette.length])};
}

function legendFor(series, title) {
  const longest = most(series.map(([name]) => name.length));
  const columns = Math.max(1, Math.floor(520 / (30 + 6 * Math.min(longest, 42))));
  return series.length > 1 ? [{fill: 'colour', title, columns, symbolType: 'square', symbolLimit: 40}] : [];
}

/** Horizontal bars, stacked by series. Rows have `bar` (an index into `labels`), `value`, `series` and `tip`. */
function barChart({labels, rows, series, title, notes = [], thickness = 34, reference, extent}) {
  const indices = labels.map((_, i) => i);
  const end = bar => sum(rows.filter(row => row.bar === bar && row.value > 0).map(row => row.value));
  return {
    height: thickness * labels.length,
    data: [{name: 'rows', values: rows, transform: [{type: 'stack', groupby: ['bar'], field: 'value'}]},
           {name: 'notes', values: notes.map((text, bar) => ({text, bar, end: end(bar)}))}],
    scales: [{name: 'y', type: 'band', domain: indices, range: 'height', padding: 0.24},
             {name: 'label', type: 'ordinal', domain: indices, range: labels},
             {name: 'x', domain: {data: 'rows', fields: ['y0', 'y1']}, domainMax: extent,
              range: [0, {signal: `width - ${7 * most(notes.map(note => note.length).concat(0))}`}]},
             colourScale(series)],
    axes: [{orient: 'bottom', scale: 'x', title, grid: true, tickCount: 7},
           {orient: 'left', scale: 'y', ticks: false, labelPadding: 6,
            encode: {labels: {update: {text: field('label', 'value')}}}}],
    legends: legendFor(series),
    marks: [marks('rect', 'rows', {x: field('x', 'y0'), x2: field('x', 'y1'), y: field('y', 'bar'),
                                   height: {scale: 'y', band: 1}, fill: field('colour', 'series')}),
            marks('text', 'notes', {x: {...field('x', 'end'), offset: 5}, y: {...field('y', 'bar'), band: 0.5},
                                    baseline: {value: 'middle'}, text: {field: 'text'}}),
            ...(reference === undefined ? [] : [upright(reference)])],
  };
}

/** Bars from `centre`, two for each label. Rows have `bar` (an index into `labels`), `value`, `series` and `tip`. */
function tornadoChart({labels, rows, series, centre, title}) {
  const indices = labels.map((_, i) => i);
  const values = rows.map(row => row.value).concat(centre);
  const reach = row => Math.abs(row.value - centre);
  return {
    height: 22 * labels.length,
    // The shorter bar is drawn last, since both may point the same way.
    data: [{name: 'rows', values: [...rows].sort((a, b) => reach(b) - reach(a))}],
    scales: [{name: 'y', type: 'band', domain: indices, range: 'height', padding: 0.24},
             {name: 'label', type: 'ordinal', domain: indices, range: labels},
             {name: 'x', domain: [least(values), most(values)], zero: false, nice: true, range: 'width'},
             colourScale(series)],
    axes: [{orient: 'bottom', scale: 'x', title, grid: true, tickCount: 8},
           {orient: 'left', scale: 'y', ticks: false, labelPadding: 6, labelLimit: 380,
            encode: {labels: {update: {text: field('label', 'value')}}}}],
    legends: legendFor(series),
    marks: [marks('rect', 'rows', {x: {scale: 'x', value: centre}, x2: field('x', 'value'), y: field('y', 'bar'),
                                   height: {scale: 'y', band: 1}, fill: field('colour', 'series')}),
            upright(centre)],
  };
}

/** Round numbers for a logarithmic axis: the densest choice that gives at most ten. */
function roundTicks([low, high]) {
  const first = Math.floor(Math.log10(low));
  const decades = Array.from({length: Math.ceil(Math.log10(high)) - first + 1}, (_, i) => 10 ** (first + i));
  const choices = [[1, 1.2, 1.4, 1.6, 1.8, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9], [1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1]]
    .map(steps => decades.flatMap(decade => steps.map(step => step * decade)).filter(v => v >= low && v <= high));
  return choices.find(ticks => ticks.length <= 10) ?? choices.at(-1);
}

/** Points over guide lines, on logarithmic axes. A point has `x`, `y`, `series` and `tip`; a guide is [x, y] pairs. */
function scatterChart({points, guides, series, x, y, height = 290}) {
  const scale = (name, range, {domain}) => ({name, type: 'log', domain, range});
  const axis = (orient, name, {title, domain}) => ({orient, scale: name, title, grid: true, values: roundTicks(domain),
    encode: {labels: {update: {text: {signal: "format(datum.value, ',~g')"}}}}});
  return {
    height,
    data: [{name: 'points', values: points},
           ...guides.map((guide, i) => ({name: `guide${i}`, values: guide.map(([x, y]) => ({x, y}))}))],
    scales: [scale('x', 'width', x), scale('y', 'height', y), colourScale(series)],
    axes: [axis('bottom', 'x', x), axis('left', 'y', y)],
    legends: legendFor(series),
    marks: [...guides.map((_, i) => ({clip: true, ...marks('line', `guide${i}`, {
              x: field('x', 'x'), y: field('y', 'y'), stroke: {value: i ? '#9aa4b0' : '#1c2430'},
              strokeWidth: {value: i ? 1 : 1.5}, strokeDash: {value: i ? [4, 3] : []}})})),
            marks('symbol', 'points', {x: field('x', 'x'), y: field('y', 'y'), size: {value: 46},
                                       fill: field('colour', 'series'), fillOpacity: {value: 0.7}})],
  };
}

/**
 * Curves. A point has `at` (an index into `x.labels`), `y`, `series` and `tip`. With `x.numbers` the axis is
 * numeric, and logarithmic if that spaces them more evenly; without, the points are not joined. A point with
 * `low` and `high` gets an error bar.
 */
function curveChart({points, series, seriesTitle, x, yTitle}) {
  const places = x.numbers ?? x.labels.map((_, i) => i);
  const sorted = distinct(places).sort((a, b) => a - b);
  const narrowest = values => least(values.slice(1).map((v, i) => v - values[i])) / (values.at(-1) - values[0]);
  const logarithmic = sorted[0] > 0 && narrowest(sorted.map(Math.log)) > narrowest(sorted);
  const position = {x: field('x', 'x'), y: field('y', 'y')};
  return {
    height: 260,
    data: [{name: 'points', values: points.map(p => ({...p, x: places[p.at]})).sort((a, b) => a.x - b.x)},
           {name: 'ranges', values: points.filter(p => p.high !== undefined).map(p => ({...p, x: places[p.at]}))}],
    scales: [x.numbers ? {name: 'x', type: logarithmic ? 'log' : 'linear', domain: [sorted[0], sorted.at(-1)],
                          range: 'width', zero: false, padding: 24}
                       : {name: 'x', type: 'point', domain: places, range: 'width', padding: 0.5},
             {name: 'label', type: 'ordinal', domain: sorted, range: sorted.map(p => x.labels[places.indexOf(p)])},
             {name: 'y', domain: [0, most(points.map(p => p.high ?? p.y).concat(0)) || 1], range: 'height', nice: true},
             colourScale(series)],
    axes: [{orient: 'bottom', scale: 'x', title: x.title, values: sorted, labelOverlap: x.numbers !== undefined,
            labelSeparation: 6, labelLimit: 190,
            ...(!x.numbers && most(x.labels.map(l => l.length)) * places.length > 76 ?
                {labelAngle: -30, labelAlign: 'right'} : {}),
            encode: {labels: {update: {text: field('label', 'value')}}}},
           {orient: 'left', scale: 'y', title: yTitle, grid: true, tickCount: 6}],
    legends: legendFor(series, seriesTitle),
    marks: [...(x.numbers ? [{type: 'group', from: {facet: {name: 'curve', data: 'points', groupby: 'series'}},
              marks: [marks('line', 'curve', {...position, stroke: field('colour', 'series'),
                                              strokeWidth: {value: 2}})]}] : []),
            marks('rule', 'ranges', {x: position.x, y: field('y', 'low'), y2: field('y', 'high'),
                                     stroke: field('colour', 'series'), strokeWidth: {value: 5},
                                     strokeOpacity: {value: 0.35}}),
            marks('symbol', 'points', {...position, size: {value: x.numbers ? 50 : 90},
                                       fill: field('colour', 'series')})],
  };
}

/** A map of each core group's mesh. `shares` has a number for each CPE, by group, row and column. */
function meshChart({shares, rows, columns, title}) {
  const groups = shares.length / (rows * columns);
  const across = Math.max(Math.ceil(Math.sqrt(groups)), 1);
  const down = Math.ceil(groups / across);
  const cell = Math.min((440 / across - 16) / columns, (380 / down - 24) / rows);
  const corner = g => ({x: (g % across) * (columns * cell + 16), y: Math.floor(g / across) * (rows * cell + 24) + 16});
  const cells = shares.map((share, i) => {
    const [group, row, column] = [Math.floor(i / (rows * columns)), Math.floor(i / columns) % rows, i % columns];
    return {share, x: corner(group).x + column * cell, y: corner(group).y + row * cell,
            tip: `core group ${group}, CPE ${row},${column}: ${percent(share)}`};
  });
  const names = Array.from({length: groups}, (_, g) => ({...corner(g), text: `${across > 4 ? '' : 'core group '}${g}`}));
  return {
    autosize: 'pad',
    width: across * (columns * cell + 16),
    height: down * (rows * cell + 24),
    data: [{name: 'cells', values: cells}, {name: 'names', values: names}],
    // At least five points wide, so that an even load does not look uneven.
    scales: [{name: 'colour', type: 'linear', range: {scheme: 'blues'}, zero: false, nice: true,
              domain: [Math.max(0, Math.min(least(shares), most(shares) - 0.05)), most(shares) || 1]}],
    legends: [{fill: 'colour', title, format: '~%', orient: 'right', direction: 'vertical', gradientLength: 160}],
    marks: [marks('rect', 'cells', {x: {field: 'x'}, y: {field: 'y'}, width: {value: cell * 0.92},
                                    height: {value: cell * 0.92}, fill: field('colour', 'share')}),
            marks('text', 'names', {x: {field: 'x'}, y: {field: 'y', offset: -5}, text: {field: 'text'}})],
  };
}
