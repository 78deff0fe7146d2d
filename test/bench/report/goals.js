import { figure, markdownTable } from './tables.js';

const PROTOCOLS = { 'Coslate, replica': "replica's protocol", 'Coslate, stock': 'stock protocol' };

/** For each of Coslate's protocols, a ratio to Hocuspocus. */
const besideHocuspocus = (name, workload, row, goal, invert = false) =>
  Object.entries(PROTOCOLS).map(([column, protocol]) => {
    const cells = [
      [workload, row, column],
      [workload, row, 'Hocuspocus'],
    ];
    return { name: `${name}, ${protocol}`, cells: invert ? cells.reverse() : cells, ...goal };
  });

/** Each goal is the ratio of two medians, or one median, with the bound that it must keep and the one aimed for. */
const GOALS = [
  ...besideHocuspocus("Fan-out, times Hocuspocus's", 'fan-out', 'Updates delivered to all', { atLeast: [6, 10] }),
  ...besideHocuspocus("Median latency, times Hocuspocus's", 'latency', 'Median', { atMost: [2, 1.3] }),
  ...['First join after a start', 'On a warm server'].flatMap((row) =>
    besideHocuspocus(
      `Joining (${row.toLowerCase()}), times faster than Hocuspocus`,
      'join',
      row,
      { atLeast: [10, 25] },
      true,
    ),
  ),
  ...['Heap and buffers', 'Resident memory'].flatMap((row) =>
    besideHocuspocus(`${row}, times less than Hocuspocus`, 'memory', `${row}, each`, { atLeast: [3, 8] }, true),
  ),
  ...Object.entries(PROTOCOLS).map(([column, protocol]) => ({
    name: `Percent of seen updates lost at \`kill -9\`, ${protocol}`,
    cells: [['crash', 'Of those, lost', column]],
    atMost: [0, 0],
  })),
  {
    name: "A write after 5,000 visits, times a fresh workspace's",
    cells: ['After the cycles', 'Fresh'].map((column) => ['cycles', 'Coslate: a write, until saved', column]),
    atMost: [2, 1],
  },
  ...Object.entries({ Time: 'time', 'On disk': 'disk space' }).flatMap(([row, what]) => [
    {
      name: `Ten times the agent steps, times the ${what}`,
      cells: ['1,000', '100'].map((count) => ['steps', `${row}, ${count} steps`, 'Coslate']),
      atMost: [12, 10],
    },
    ...['LangGraph', 'LangGraph, DeltaChannel'].map((peer) => ({
      name: `1,000 agent steps, times less ${what} than ${peer}`,
      cells: [peer, 'Coslate'].map((column) => ['steps', `${row}, 1,000 steps`, column]),
      atLeast: [undefined, 10],
    })),
  ]),
  ...Object.entries({ 'One word in 50 changed': 'light', 'Wholly changed': 'whole' }).map(([row, kind]) => ({
    name: `A ${kind} \`rewrite\` of ten times the text, times the time`,
    cells: ['200 kB', '20 kB'].map((column) => ['rewrite', row, column]),
    atMost: [15, 10],
  })),
];

export const medianOf = (workloads, workload, row, column) => workloads[workload]?.rows[row]?.cells[column]?.median;

/** The goals that these results speak to. Gives undefined if there are none. */
export function goalTable(workloads) {
  const body = GOALS.flatMap(({ name, cells, atLeast, atMost }) => {
    const medians = cells.map((cell) => medianOf(workloads, ...cell));
    if (medians.includes(undefined)) return [];
    const value = medians[0] / (medians[1] ?? 1);
    const verdict = (bound) => {
      if (bound === undefined) return '';
      const met = atLeast ? value >= bound : value <= bound;
      return `${atLeast ? '≥' : '≤'} ${bound}: ${met ? 'met' : '**missed**'}`;
    };
    return [[name, figure(value), ...(atLeast ?? atMost).map(verdict)]];
  });
  return body.length > 0 ? markdownTable([['Goal', 'Measured', 'Must reach', 'Aim'], ...body]) : undefined;
}
