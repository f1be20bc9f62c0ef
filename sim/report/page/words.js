// Numbers, units and text, as every report writes them.
const sum = numbers => numbers.reduce((a, b) => a + b, 0);
const least = numbers => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const most = numbers => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const distinct = items => [...new Set(items)];
const ascending = (a, b) => a - b;
/** For spreading into a list: what `make` gives if `wanted`, and nothing otherwise. */
const only = (wanted, make) => (wanted ? [make()] : []);

const kWhole = new Intl.NumberFormat('en-US');
const kSignificant = [1, 2, 3, 4, 5, 6, 7].map(n => new Intl.NumberFormat('en-US', {maximumSignificantDigits: n}));
const count = n => kWhole.format(n);
const digits = (n, significant = 4) => kSignificant[significant - 1].format(n);
const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
const percent = share => `${(100 * share).toFixed(1)}%`;
const times = ratio => `${ratio.toFixed(2)}×`;
const withUnit = (name, unit) => (unit ? `${name} (${unit})` : name);

/** The largest of `units`, each `factor` times the one before, in which `value` is at least 1. */
function unitFor(value, smallest, units, factor = 1000) {
  const step = Math.max(
    0,
    units.findLastIndex((_, i) => Math.abs(value) >= 0.99999 * smallest * factor ** i),
  );
  const size = smallest * factor ** step;
  return {name: units[step], size, text: `${digits(value / size)} ${units[step]}`.trim()};
}
const timeUnit = seconds => unitFor(seconds, 1e-9, ['ns', 'µs', 'ms', 's']);
const energyUnit = joules => unitFor(joules, 1e-9, ['nJ', 'µJ', 'mJ', 'J']);
const byteUnit = bytes => unitFor(bytes, 1, ['B', 'kB', 'MB', 'GB', 'TB']);
const capacityUnit = bytes => unitFor(bytes, 1, ['B', 'KiB', 'MiB', 'GiB'], 1024);
const timeRange = ([low, high]) => `${digits(low / timeUnit(high).size)} to ${timeUnit(high).text}`;
const timesRange = range => range.map(times).join(' to ');

/**
 * In pixels, for the widest common sans-serif font. It is an estimate so that a chart is the same in every browser
 * and in none.
 */
function textWidth(text, size) {
  const ems = letter =>
    /[ijl.,:;'|! ]/.test(letter)
      ? 0.32
      : /[frtI()[\]/-]/.test(letter)
        ? 0.41
        : /[mwMW%@]/.test(letter) || letter > '\u2000'
          ? 1
          : /[A-Z#+=×<>]/.test(letter)
            ? 0.78
            : 0.63;
  return size * sum([...text].map(ems));
}

/** Lines of at most `width` pixels. Past `mostLines` the middle goes, since long names differ most at their ends. */
function wrap(text, width, size, mostLines = Infinity) {
  const pieces = text.split(/(?<=[ /])/).flatMap(word => (textWidth(word, size) > width ? [...word] : [word]));
  const lines = [''];
  for (const piece of pieces) {
    if (lines.at(-1) && textWidth((lines.at(-1) + piece).trimEnd(), size) > width) lines.push('');
    lines[lines.length - 1] += piece;
  }
  if (lines.length > mostLines)
    lines.splice(0, lines.length - mostLines + 1, `${[...lines[0]].slice(0, -2).join('')}…`);
  return lines.map(line => line.trimEnd());
}
