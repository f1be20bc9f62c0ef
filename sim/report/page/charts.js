// What all charts share. Each is a Vega specification whose rows have fixed field names, so a user's text is only
// ever a value.
const kFont = 11;
const kLine = 13;
const kInk = '#1c2430';
const kGrey = '#8d96a1';
/** One column and a half of a paper, in pixels. A saved figure has this width whatever the window's. */
const kFigureWidth = 560;

// Paul Tol's high- and medium-contrast schemes, which stay apart in grey and for the colour-blind.
const kThreeColours = ['#004488', '#bb5566', '#ddaa33'];
const kSixColours = ['#004488', '#997700', '#6699cc', '#994455', '#eecc66', '#ee99aa'];
const kShapes = ['circle', 'square', 'triangle-up', 'diamond', 'triangle-down', 'triangle-right', 'triangle-left'];
const kDashes = [[], [7, 3], [2, 2], [8, 3, 2, 3], [4, 4]];
const kCross = 'M-1,-1L1,1M-1,1L1,-1';

vega.textMetrics.width = (item, text) => textWidth(String(text), item.fontSize ?? kFont);

/** Gives each series a colour, a shape and a dash of its own, unless it has one. Many get a ramp from dark to light. */
function styled(series) {
  const colours =
    [kThreeColours, kSixColours].find(scheme => scheme.length >= series.length) ??
    series.map((_, i) => vega.scheme('viridis')((0.92 * i) / (series.length - 1)));
  return series.map((one, i) => ({
    ...one,
    colour: one.colour ?? colours[i],
    dash: kDashes[i % kDashes.length],
    shape: one.shape ?? kShapes[i % kShapes.length],
  }));
}

const scaled = (scale, field) => ({scale, field});
const fields = (...names) => Object.fromEntries(names.map(name => [name, {field: name}]));

/** A mark for each row, or one line through them. A row's `tip` shows on hover. */
function layer(type, rows, encoding, more = {}) {
  const hover = rows.some(row => row.tip) ? {tooltip: {field: 'tip'}, description: {field: 'tip'}} : null;
  return {rows, mark: {type, interactive: hover !== null, encode: {update: {...hover, ...encoding}}, ...more}};
}
/** Rows have `x`, `y` and `text`, in pixels and lines. */
const textLayer = (rows, encoding = {}) =>
  layer('text', rows, {...fields('x', 'y', 'text'), baseline: {value: 'top'}, ...encoding});

/** The key below a chart, in as many columns as fit. It starts at (x, y). */
function legend(series, title, x, y, width) {
  if (series.length === 0) return {layers: [], height: 0};
  const kSample = series.some(one => one.look === 'curve') ? 32 : 16;
  const heading = title ? wrap(title, width, kFont) : [];
  const column = Math.min(width, kSample + 16 + most(series.map(one => textWidth(one.name, kFont))));
  const across = Math.floor(width / column);
  let [top, bottom] = [0, y + kLine * heading.length + (title ? 3 : 0)];
  const entries = series.map((one, i) => {
    const text = wrap(one.name, column - kSample, kFont, 4);
    if (i % across === 0) top = bottom;
    bottom = Math.max(bottom, top + kLine * text.length + 3);
    return {...one, x: x + (i % across) * column, y: top, text, tip: one.name};
  });
  const samples = entries.map(({look, colour, shape, dash, x: left, y: above}) => ({
    x: left + kSample / 2 - 3,
    y: above + 5,
    stroke: colour,
    strokeDash: dash,
    look,
    ...(look === 'bar' ? {shape: 'square', fill: colour, size: 90} : {shape, fill: 'white', size: 50}),
  }));
  return {
    height: bottom - y,
    layers: [
      textLayer([{x, y, text: heading}]),
      layer(
        'rule',
        samples.filter(sample => sample.look === 'curve'),
        {
          ...fields('y', 'stroke', 'strokeDash'),
          x: {field: 'x', offset: -13},
          x2: {field: 'x', offset: 13},
          strokeWidth: {value: 1.8},
        },
        {name: 'legend_lines'},
      ),
      layer(
        'symbol',
        samples,
        {...fields('x', 'y', 'shape', 'size', 'fill', 'stroke'), strokeWidth: {value: 1.5}},
        {name: 'legend_symbols'},
      ),
      textLayer(entries, {x: {field: 'x', offset: kSample}}),
    ],
  };
}

/** Round numbers for a logarithmic axis: the densest choice that gives at most `limit`. */
function logTicks([low, high], limit) {
  const first = Math.floor(Math.log10(low));
  const decades = Array.from({length: Math.ceil(Math.log10(high)) - first + 1}, (_, i) => 10 ** (first + i));
  const choices = [
    [1, 1.2, 1.4, 1.6, 1.8, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9],
    [1, 1.5, 2, 3, 5, 7],
    [1, 2, 5],
    [1],
  ].map(steps => decades.flatMap(decade => steps.map(step => step * decade)).filter(v => v >= low && v <= high));
  return choices.find(ticks => ticks.length <= limit) ?? choices.at(-1);
}

/** An axis has `title` and `domain`, and may have `log` and `ticks`. */
function ticksOf({domain, log, ticks}, limit) {
  const values = ticks ?? (log ? logTicks(domain, limit + 2) : vega.scale('linear')().domain(domain).ticks(limit));
  return {values, labels: values.map(value => digits(value, 7))};
}

/**
 * Lays out axes, layers and legend in `width` pixels. Without `y`, the layers place themselves vertically, in
 * pixels. `left` and `right` are room for what they draw beside the plot.
 */
function frame({x, y, height, layers, series = [], seriesTitle, left = 0, right = 0}, width) {
  const ticks = {y: y && ticksOf(y, 6)};
  const titles = {y: y && wrap(y.title, height, kFont + 1)};
  if (y) left = 18 + (kLine + 1) * titles.y.length + most(ticks.y.labels.map(text => textWidth(text, kFont)).concat(0));
  ticks.x = ticksOf(x, Math.max(3, Math.floor((width - left - right) / 70)));
  const overhang = text => textWidth(text ?? '', kFont) / 2 + 4;
  [left, right] = [Math.max(left, overhang(ticks.x.labels[0])), Math.max(right, overhang(ticks.x.labels.at(-1)))];
  const plot = Math.floor(width - left - right);
  titles.x = wrap(x.title, plot, kFont + 1);
  const below = 34 + (kLine + 1) * titles.x.length;
  const key = legend(series, seriesTitle, 2 - left, height + below, width - 4);

  const axes = Object.entries(y ? {x, y} : {x});
  return withLayers(
    {
      width: plot,
      height,
      autosize: 'none',
      background: 'white',
      data: [],
      marks: [],
      padding: {left, right, top: 8, bottom: below + key.height},
      config: {
        axis: {
          labelFontSize: kFont,
          labelColor: kInk,
          titleFontSize: kFont + 1,
          titleFontWeight: 'normal',
          labelLimit: 0,
          titlePadding: 6,
          titleLineHeight: kLine + 1,
          gridColor: '#e4e7eb',
          domainColor: kGrey,
          tickColor: kGrey,
        },
        text: {fontSize: kFont, lineHeight: kLine, fill: kInk},
      },
      scales: axes.flatMap(([name, {domain, log, padding}]) => [
        {name, type: log ? 'log' : 'linear', domain, padding, zero: false, range: name === 'x' ? 'width' : 'height'},
        {name: `${name}Label`, type: 'ordinal', domain: ticks[name].values, range: ticks[name].labels},
      ]),
      axes: axes.map(([name]) => ({
        scale: name,
        orient: name === 'x' ? 'bottom' : 'left',
        title: titles[name],
        values: ticks[name].values,
        grid: true,
        labelOverlap: 'greedy',
        labelSeparation: 4,
        encode: {labels: {update: {text: scaled(`${name}Label`, 'value')}}},
      })),
    },
    [...layers, ...key.layers],
  );
}

function withLayers(specification, layers) {
  for (const {rows, mark} of layers.filter(one => one.rows.length > 0)) {
    const name = `rows${specification.data.length}`;
    specification.data.push({name, values: rows});
    specification.marks.push({...mark, from: {data: name}});
  }
  return specification;
}

/** A chart as a file that stands alone: below it are its title, its notes, and `about`, which says what ran. */
async function figureSvg(chart, picked, about) {
  const {notes, specification} = chart.draw(picked, kFigureWidth);
  const {padding, height} = specification;
  padding.bottom += 6;
  const paragraph = (text, size, weight) => {
    const lines = wrap(text, (kFigureWidth - 4) / (weight ? 1.15 : 1), size);
    const top = height + padding.bottom + 4;
    padding.bottom += kLine * lines.length + 3;
    return textLayer([{x: 2 - padding.left, y: top, text: lines}], {
      fontSize: {value: size},
      fontWeight: {value: weight},
    });
  };
  withLayers(specification, [
    paragraph(chart.title, kFont + 1, 'bold'),
    ...[...notes, ...about].map(text => paragraph(text, kFont - 1)),
  ]);
  padding.bottom += 6;
  const svg = await new vega.View(vega.parse(specification), {renderer: 'none'}).toSVG();
  return svg.replace(/[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, '\ufffd'); // XML has no way to write these
}
