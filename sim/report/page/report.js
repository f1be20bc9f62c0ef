// A report is plain data, which page.js shows in a browser and figure.js takes a chart from:
//   title; about, the sentences that say what ran, which every saved figure repeats; notices;
//   headlines, each [label, value, ...notes]; and sections, each a chart or a table.
// A chart has a `title`, `choices` for its reader, and `draw(picked, width)`, which gives `notes` and a Vega
// `specification`. `picked` has an index for each choice. The first chart of a report is its main one.

/** `hidden(picked)` says when the choice has no effect. */
const choice = (label, options, index, hidden = () => options.length < 2) => ({label, options, index, hidden});

/** A chart without choices. */
const fixedChart = (title, notes, specify, wide = false) => ({
  title,
  wide,
  choices: [],
  draw: (_, width) => ({notes, specification: specify(width)}),
});

/** A column of text, which sorts by it, or by `order` if there is one. Its cell may also be {summary, details}. */
const textColumn = (heading, cell, order = cell) => ({heading, cell, order});
/** A column that sorts by `value`. A row without one has an empty cell. */
const numberColumn = (heading, value, text = count) => ({
  heading,
  isNumber: true,
  order: value,
  cell: (row, i) => (Number.isFinite(value(row, i)) ? text(value(row, i), row) : ''),
});
const timeColumn = (heading, seconds) => numberColumn(heading, seconds, value => timeUnit(value).text);
const bytesColumn = (heading, bytes) => numberColumn(heading, bytes, value => byteUnit(value).text);
const energyColumn = (heading, joules) => numberColumn(heading, joules, value => energyUnit(value).text);
const rangeColumn = (range, text) =>
  numberColumn(
    'Its range',
    row => range(row)?.[0],
    (_, row) => text(range(row)),
  );
const placeColumn = () => numberColumn('#', (_, i) => i + 1);

/** Columns that are empty in every row are left out. */
const table = (title, note, columns, rows, wide = true) => ({
  title,
  note,
  rows,
  wide,
  columns: columns.filter(column => rows.some((row, i) => column.cell(row, i) !== '')),
});

/** `kind` is a command's name, `result` its JSON, and `chip` the chip in words. */
function describeReport(kind, result, chip) {
  const reports = {
    run: runReport,
    compare: compareReport,
    sweep: sweepReport,
    sensitivity: sensitivityReport,
    validate: validateReport,
  };
  return reports[kind](result, chip);
}
