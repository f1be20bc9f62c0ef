// The parts of a page. Names from a user's files reach it only as text nodes or as chart data, never as markup.
const main = document.querySelector('main');
const drawing = [];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const sum = numbers => numbers.reduce((a, b) => a + b, 0);
const least = numbers => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const most = numbers => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const distinct = items => [...new Set(items)];
const count = n => n.toLocaleString('en-US');
const digits = (n, significant = 4) => n.toLocaleString('en-US', {maximumSignificantDigits: significant});
const percent = share => `${(100 * share).toFixed(1)}%`;
const times = ratio => `${ratio.toFixed(2)}×`;
const clip = (text, limit) => (text.length > limit ? `${text.slice(0, limit - 1)}…` : text);

/** The largest of `units`, each 1000 times the one before, in which `value` is at least 1. */
function unitFor(value, smallest, units) {
  const step = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(value / smallest || 1) / 3)));
  const size = smallest * 1000 ** step;
  return {name: units[step], size, text: `${digits(value / size)} ${units[step]}`};
}
const timeUnit = seconds => unitFor(seconds, 1e-9, ['ns', 'µs', 'ms', 's']);
const timeRange = ([low, high]) => `${digits(low / timeUnit(high).size)} to ${timeUnit(high).text}`;
const timesRange = range => range.map(times).join(' to ');
const byteUnit = bytes => unitFor(bytes, 1, ['B', 'kB', 'MB', 'GB', 'TB']);

function addHeader(title, ...lines) {
  document.title = `${title} · swsim`;
  main.append(element('header', {}, element('h1', {}, title), ...lines.map(line => element('p', {}, line))));
}

/** Headline figures, each [label, value, ...notes]. An empty note is left out. */
function addFigures(figures) {
  main.append(element('div', {className: 'figures'}, ...figures.map(([label, value, ...notes]) =>
    element('div', {className: 'figure'},
            element('span', {}, label), element('strong', {}, value),
            ...notes.filter(note => note).map(note => element('small', {}, note))))));
}

function addSection(title, note, wide) {
  const section = element('section', {className: wide ? 'wide' : ''},
                          element('div', {}, element('h2', {}, title)), element('p', {}, note));
  main.append(section);
  return section;
}

/** `columns` holds [heading, cell of a row, is it a number]. */
function addTable(title, note, columns, rows, wide = true) {
  const kMostRows = 3000;
  const line = (tag, text) => element('tr', {}, ...columns.map(column =>
    element(tag, {className: column[2] ? 'number' : ''}, text(column))));
  const table = element('table', {}, element('thead', {}, line('th', column => column[0])),
    element('tbody', {}, ...rows.slice(0, kMostRows).map((row, i) => line('td', column => column[1](row, i)))));
  const cut = rows.length > kMostRows ? ` Only the first ${count(kMostRows)} of ${count(rows.length)} are shown.` : '';
  addSection(title, note + cut, wide).append(element('div', {className: 'scroll'}, table));
}

/** A labelled drop-down list, whose `index` is what is chosen. */
function chooser(label, options, index, changed) {
  const list = element('select', {}, ...options.map(option => element('option', {}, option)));
  list.selectedIndex = index;
  const choice = {index, element: element('label', {}, `${label} `, list)};
  list.onchange = () => {
    choice.index = list.selectedIndex;
    changed();
  };
  return choice;
}

function saveSvg(svg, title) {
  const name = title.toLowerCase().replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '');
  const href = URL.createObjectURL(new Blob([svg], {type: 'image/svg+xml'}));
  element('a', {href, download: `${name}.svg`}).click();
}

/** A chart that can be saved. `draw` takes a Vega specification, and may be called again. */
function addChart(title, note, wide = false) {
  const section = addSection(title, note, wide);
  const controls = element('div', {className: 'controls'});
  const holder = element('div', {className: 'chart'});
  let view = null;
  const save = async () => saveSvg(await view.toSVG(), title);
  section.firstChild.append(element('button', {onclick: save}, 'Save SVG'));
  section.append(controls, holder);
  const draw = specification => {
    if (view) view.finalize();
    view = new vega.View(vega.parse({...kChartDefaults, width: wide ? 1196 : 572, ...specification}),
                         {renderer: 'svg', container: holder, hover: true});
    drawing.push(view.runAsync());
  };
  return {controls, draw};
}
