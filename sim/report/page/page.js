// Shows a report. Names from a user's files reach the page only as text nodes or as chart data, never as markup.
const drawing = [];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
const paragraphs = lines => lines.filter(line => line).map(line => element('p', {}, line));

function headlineElement([label, value, ...notes]) {
  return element(
    'div',
    {className: 'figure'},
    element('span', {}, label),
    element('strong', {}, value),
    ...notes.filter(note => note).map(note => element('small', {}, note)),
  );
}

/** A click on a heading sorts by that column, numbers largest first, and a second one reverses it. */
function fillTable(section, {note, columns, rows}) {
  const kMostRows = 3000;
  const collator = new Intl.Collator('en', {numeric: true});
  const body = element('tbody', {});
  const cell = (column, i) => {
    const held = column.cell(rows[i], i);
    return element(
      'td',
      {className: column.isNumber ? 'number' : held.length > 50 ? 'long' : ''},
      held.details ? element('details', {}, element('summary', {}, held.summary), held.details) : held,
    );
  };
  const show = order =>
    body.replaceChildren(
      ...order.slice(0, kMostRows).map(i => element('tr', {}, ...columns.map(column => cell(column, i)))),
    );
  const sortBy = (column, heading) => {
    const descending = heading.ariaSort ? heading.ariaSort === 'ascending' : Boolean(column.isNumber);
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = descending ? 'descending' : 'ascending';
    const keys = rows.map(column.order);
    const compare = column.isNumber ? ascending : collator.compare;
    const empty = i => column.isNumber && !Number.isFinite(keys[i]);
    show(
      [...rows.keys()].sort((a, b) => empty(a) - empty(b) || (descending ? -1 : 1) * compare(keys[a], keys[b]) || 0),
    );
  };
  const headings = columns.map(column =>
    element(
      'th',
      {
        className: column.isNumber ? 'number' : '',
        tabIndex: 0,
        title: 'Sort by this column',
        onclick: event => sortBy(column, event.target),
        onkeydown: event => {
          if (event.key === 'Enter') sortBy(column, event.target);
        },
      },
      column.heading,
    ),
  );
  show([...rows.keys()]);
  section.append(
    ...paragraphs([
      note,
      rows.length > kMostRows && `The first ${count(kMostRows)} of ${count(rows.length)} rows in this order are shown.`,
    ]),
    element(
      'div',
      {className: 'scroll'},
      element('table', {}, element('thead', {}, element('tr', {}, ...headings)), body),
    ),
  );
}

/** Returns a function that draws the chart at the section's width. It is drawn again when that changes. */
function fillChart(section, chart, about) {
  // After Back a browser would otherwise restore each list's choice, and tell no one.
  const lists = chart.choices.map(({options, index}) => {
    const list = element('select', {autocomplete: 'off', onchange: () => draw()});
    options.forEach((option, i) => list.add(new Option(option, i, i === index, i === index)));
    return list;
  });
  const labels = lists.map((list, i) => element('label', {}, `${chart.choices[i].label} `, list));
  const picked = () => lists.map(list => list.selectedIndex);
  const caption = element('div', {className: 'caption'});
  const holder = element('div', {className: 'chart'});
  let [view, width] = [null, 0];
  const draw = () => {
    width = holder.clientWidth;
    labels.forEach((label, i) => {
      label.hidden = chart.choices[i].hidden(picked());
    });
    const {notes, specification} = chart.draw(picked(), Math.max(width, 240));
    caption.replaceChildren(...paragraphs(notes));
    view?.finalize();
    view = new vega.View(vega.parse(specification), {renderer: 'svg', container: holder, hover: true});
    drawing.push(view.runAsync());
  };
  const save = async () => {
    const name = chart.title
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^-|-$/g, '');
    const file = new Blob([await figureSvg(chart, picked(), about)], {type: 'image/svg+xml'});
    element('a', {href: URL.createObjectURL(file), download: `${name}.svg`}).click();
  };
  section.firstChild.append(element('button', {onclick: save}, 'Save SVG'));
  section.append(element('div', {className: 'controls'}, ...labels), holder, caption);
  // Drawing inside the observer's call would resize what it observes.
  new ResizeObserver(() =>
    requestAnimationFrame(() => {
      if (holder.clientWidth !== width) draw();
    }),
  ).observe(holder);
  return draw;
}

function showReport({title, about, notices, headlines, sections}) {
  document.title = `${title} · swsim`;
  const main = document.querySelector('main');
  main.append(
    element('header', {}, element('h1', {}, title), ...paragraphs([...about, ...notices])),
    element('div', {className: 'figures'}, ...headlines.map(headlineElement)),
  );
  const draws = [];
  for (const part of sections) {
    const section = element(
      'section',
      {className: part.wide ? 'wide' : ''},
      element('div', {}, element('h2', {}, part.title)),
    );
    main.append(section);
    if (part.draw) draws.push(fillChart(section, part, about));
    else fillTable(section, part);
  }
  draws.forEach(draw => draw());
}

const embedded = id => JSON.parse(document.getElementById(id).textContent);
showReport(describeReport(document.body.dataset.kind, embedded('result'), embedded('chip')));
// Tells a program that drives the browser that every chart is drawn.
Promise.all(drawing).then(() => {
  document.body.dataset.ready = 'true';
});
