import { figure } from './tables.js';

const PANELS = [
  ['Fan-out, updates per second', 'higher is better', 'fan-out', 'Updates delivered to all'],
  ['Median latency, ms', 'lower is better', 'latency', 'Median'],
  ['Joining on a warm server, ms', 'lower is better', 'join', 'On a warm server'],
  ['Memory for an open workspace, kB', 'lower is better', 'memory', 'Heap and buffers, each'],
  ['100 busy workspaces, updates per second', 'higher is better', 'many', 'Updates delivered'],
  ['Seen updates lost at kill -9, %', 'lower is better', 'crash', 'Of those, lost'],
];
const [WIDTH, HEIGHT, LABEL, BAR, ROW] = [440, 180, 125, 230, 24];

function panel([title, hint, workload, row], index, workloads) {
  const cells = Object.entries(workloads[workload].rows[row].cells);
  const scale = BAR / (Math.max(...cells.map(([, { max }]) => max)) || 1);
  const bars = cells.map(([name, { median, min, max }], line) => {
    const y = 40 + line * ROW;
    const x = (value) => (LABEL + value * scale).toFixed(1);
    const fill = name.startsWith('Coslate') ? '#1f6feb' : '#9aa4af';
    return [
      `<text x="${LABEL - 8}" y="${y + 13}" text-anchor="end">${name}</text>`,
      `<rect x="${LABEL}" y="${y}" width="${(median * scale).toFixed(1)}" height="17" fill="${fill}"/>`,
      `<path d="M${x(min)} ${y + 8.5}H${x(max)}" stroke="#1f2328"/>`,
      `<text x="${x(max)}" dx="6" y="${y + 13}">${figure(median)}</text>`,
    ].join('');
  });
  return [
    `<g transform="translate(${(index % 2) * WIDTH + 12} ${Math.floor(index / 2) * HEIGHT + 6})">`,
    `<text y="22"><tspan font-weight="bold">${title}</tspan><tspan dx="8" fill="#59636e">${hint}</tspan></text>`,
    `<path d="M${LABEL} 36V${38 + cells.length * ROW}" stroke="#9aa4af"/>`,
    ...bars,
    '</g>',
  ].join('\n');
}

/** Bars are medians from zero, and lines span the samples. */
export function chart(workloads) {
  const size = `width="${WIDTH * 2}" height="${(HEIGHT * PANELS.length) / 2}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#1f2328">`,
    '<title>Coslate beside Hocuspocus, y-websocket and a relay</title>',
    `<rect ${size} fill="#fff"/>`,
    ...PANELS.map((entry, index) => panel(entry, index, workloads)),
    '</svg>\n',
  ].join('\n');
}
