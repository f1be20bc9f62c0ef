// Charts of horizontal bars, whose labels have room to be whole.

/** Gives each label its lines and each bar its `top`. Labels too long to stand beside their bars go above them. */
function placeBars(labels, depth, width) {
  const widest = most(labels.map(label => textWidth(label, kFont)).concat(0));
  const above = widest > 0.48 * width;
  let height = 4;
  const places = labels.map(label => {
    const text = above ? wrap(label, width - 16, kFont, 3) : [label];
    const start = height;
    const top = start + (above ? kLine * text.length + 1 : 0);
    height = top + depth + Math.min(9, Math.max(4, depth / 4));
    return {top, text, tip: label, x: above ? 2 : -6, y: above ? start : top + depth / 2 - kFont / 2};
  });
  return {
    places,
    height,
    left: above ? 0 : widest + 10,
    // A pale track leads from a label above to its bar, which may start far from it.
    tracks: layer('rect', above ? places.map(({top}) => ({y: top})) : [], {
      y: {field: 'y'},
      x: {value: 0},
      x2: {signal: 'width'},
      height: {value: depth},
      fill: {value: '#f1f3f5'},
    }),
    labels: textLayer(places, {align: {value: above ? 'left' : 'right'}}),
  };
}

/** Where each row starts and ends, when a bar's positive and negative parts each pile up from zero. */
function stacked(rows) {
  const reached = new Map();
  return rows.map(row => {
    const side = `${row.bar} ${row.value < 0}`;
    const from = reached.get(side) ?? 0;
    reached.set(side, from + row.value);
    return {...row, from, value: from + row.value};
  });
}

/**
 * A row has `bar` and `series` (indices), `value` and `tip`. It may have `from`, where it starts; `low` and `high`,
 * for an error bar; `faint`; and a `note`, which is written after it. With `grouped`, each series has a line of
 * its own in a bar. `totals` has a note for each bar. `reference` is a value to draw a line at.
 */
function barChart(
  {labels, rows, series, seriesTitle, title, grouped, totals = [], thickness = 14, reference, extent},
  width,
) {
  const styles = styled(series).map(one => ({...one, look: 'bar'}));
  const {places, ...layout} = placeBars(labels, thickness * (grouped ? series.length : 1), width);
  const parts = rows.map(row => {
    const y = places[row.bar].top + (grouped ? row.series * thickness : 0);
    return {
      from: 0,
      ...row,
      y,
      middle: y + thickness / 2,
      fill: styles[row.series].colour,
      opacity: row.faint ? 0.35 : 1,
    };
  });
  const end = part => Math.max(part.from, part.value, part.high ?? -Infinity);
  const notes = [
    ...parts.filter(part => part.note).map(part => ({text: part.note, end: end(part), y: part.middle})),
    ...totals.map((text, bar) => ({
      text,
      y: places[bar].top + thickness / 2,
      end: most(
        parts
          .filter(part => part.bar === bar)
          .map(end)
          .concat(0),
      ),
    })),
  ];
  const values = parts.flatMap(part => [part.from, part.value, end(part)]).concat(reference ?? [], extent ?? []);
  const domain = most(values) > least(values) ? [least(values), most(values)] : [0, 1];
  // A line that ran from top to bottom would cross the labels that are above their bars.
  const marks = reference === undefined ? [] : places.map(({top}) => ({y: top - 2}));
  return frame(
    {
      x: {title, domain},
      height: layout.height,
      left: layout.left,
      series: series.length > 1 ? styles : [],
      seriesTitle,
      right: 10 + most(notes.map(note => textWidth(note.text, kFont)).concat(0)),
      layers: [
        layout.tracks,
        layer(
          'rect',
          parts,
          {
            ...fields('y', 'fill', 'opacity'),
            x: scaled('x', 'from'),
            x2: scaled('x', 'value'),
            height: {value: thickness},
            stroke: {value: 'white'},
            strokeWidth: {value: 0.5},
          },
          {name: 'values'},
        ),
        layer(
          'rule',
          parts.filter(part => part.high !== undefined),
          {
            x: scaled('x', 'low'),
            x2: scaled('x', 'high'),
            y: {field: 'middle'},
            stroke: {value: 'black'},
            strokeWidth: {value: 2},
          },
          {name: 'ranges'},
        ),
        layer('rule', marks, {
          x: {scale: 'x', value: reference},
          y: {field: 'y'},
          stroke: {value: kGrey},
          y2: {field: 'y', offset: thickness * (grouped ? series.length : 1) + 4},
          strokeWidth: {value: 1.5},
        }),
        textLayer(notes, {x: {...scaled('x', 'end'), offset: 5}, baseline: {value: 'middle'}}),
        layout.labels,
      ],
    },
    width,
  );
}

/** A strip for each label, shaded by a share. A cell has `bar`, `from`, `to`, `share` and `tip`. */
function stripChart({labels, cells, title, seriesTitle}, width) {
  const kThickness = 16;
  const shade = vega.scale('linear')().domain([0, 0.5, 1]).range(['#f7f9fc', '#5590c8', '#04204a']);
  const {places, ...layout} = placeBars(labels, kThickness, width);
  const rows = cells.map(cell => ({...cell, y: places[cell.bar].top, fill: shade(cell.share)}));
  return frame(
    {
      x: {title, domain: [0, most(cells.map(cell => cell.to)) || 1]},
      height: layout.height,
      left: layout.left,
      seriesTitle,
      series: [0, 0.25, 0.5, 0.75, 1].map(share => ({name: `${100 * share}%`, colour: shade(share), look: 'bar'})),
      layers: [
        layer(
          'rect',
          rows,
          {
            ...fields('y', 'fill'),
            x: scaled('x', 'from'),
            x2: scaled('x', 'to'),
            height: {value: kThickness},
            stroke: {field: 'fill'},
            strokeWidth: {value: 0.5},
          },
          {name: 'values'},
        ),
        layout.labels,
      ],
    },
    width,
  );
}
