/** Three significant digits, but whole numbers in full. */
export const figure = (value) =>
  value.toLocaleString(
    'en',
    Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: Math.abs(value) >= 10 ? 3 : 2 },
  );

export function markdownTable(rows) {
  const widths = rows[0].map((_, column) => Math.max(3, ...rows.map((row) => row[column].length)));
  const line = (cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`;
  const [head, ...body] = rows;
  return [head, widths.map((width) => '-'.repeat(width)), ...body].map(line).join('\n');
}

function cellText(cell) {
  if (!cell) return '';
  const { median, min, max } = cell;
  return figure(min) === figure(max) ? figure(median) : `${figure(median)} (${figure(min)}–${figure(max)})`;
}

/** One workload's results. A cell is a median, with the lowest and highest sample. */
export function resultTable(rows) {
  const columns = [...new Set(Object.values(rows).flatMap(({ cells }) => Object.keys(cells)))];
  const body = Object.entries(rows).map(([name, { unit, cells }]) => [
    unit === 'count' ? name : `${name} (${unit})`,
    ...columns.map((column) => cellText(cells[column])),
  ]);
  return markdownTable([['', ...columns], ...body]);
}
