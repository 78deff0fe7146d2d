import { figure, markdownTable } from './tables.js';

const PROTOCOLS = { 'Coslate, replica': "replica's protocol", 'Coslate, stock': 'stock protocol' };

/** For each of Coslate's protocols, a ratio to Hocuspocus. `released` has each one's ratio in 0.1.0, rounded down. */
const besideHocuspocus = (name, workload, row, { released, ...goal }, invert = false) =>
  Object.entries(PROTOCOLS).map(([column, protocol], nth) => {
    const cells = [
      [workload, row, column],
      [workload, row, 'Hocuspocus'],
    ];
    return {
      name: `${name}, ${protocol}`,
      cells: invert ? cells.reverse() : cells,
      released: released?.[nth],
      ...goal,
    };
  });

/**
 * Each goal is the ratio of two medians, or one median, or what `worst` finds in all results. It has the bound that it
 * must keep and the one aimed for.
 */
const GOALS = [
  ...besideHocuspocus("Fan-out, times Hocuspocus's", 'fan-out', 'Updates delivered to all', {
    atLeast: [6, 15],
    released: [9.7, 12.9],
  }),
  ...besideHocuspocus("Median latency, times Hocuspocus's", 'latency', 'Median', { atMost: [1.6, 1.2] }),
  ...['AsyncReplica', 'Replica'].map((kind) => ({
    name: `A change reaches Python's \`${kind}\`, times the time to a TypeScript replica`,
    cells: [`Python, ${kind}`, 'TypeScript'].map((column) => ['python-replica', 'Median', column]),
    atMost: [2, 1],
  })),
  ...besideHocuspocus("100 workspaces with a writer each, times Hocuspocus's rate", 'many', 'Updates delivered', {
    atLeast: [1, 2],
  }),
  ...Object.entries({ 'First join after a start': [8.2, 10.1], 'On a warm server': [5.9, 7.3] }).flatMap(
    ([row, released]) =>
      besideHocuspocus(
        `Joining (${row.toLowerCase()}), times faster than Hocuspocus`,
        'join',
        row,
        { atLeast: [10, 25], released },
        true,
      ),
  ),
  ...Object.entries({ 'Heap and buffers': [4.5, 4.8], 'Resident memory': [3.3, 3.7] }).flatMap(([row, released]) =>
    besideHocuspocus(
      `${row}, times less than Hocuspocus`,
      'memory',
      `${row}, each`,
      { atLeast: [3, 8], released },
      true,
    ),
  ),
  ...Object.entries(PROTOCOLS).map(([column, protocol]) => ({
    name: `Percent of seen updates lost at \`kill -9\`, ${protocol}`,
    cells: [['crash', 'Of those, lost', column]],
    atMost: [0, 0],
    released: 0,
  })),
  {
    name: "Growth of the server's memory for a file of 100 MiB, in MB",
    worst: ({ files }) =>
      files &&
      Math.max(...Object.values(files.rows["Most growth of the server's resident memory"].cells).map(({ max }) => max)),
    atMost: [50, 50],
  },
  {
    name: 'The longest stall that one call causes, without garbage collection, in ms',
    worst: ({ stalls }) =>
      stalls && Math.max(...Object.values(stalls.rows).map(({ cells }) => cells['Longest stall']?.max ?? 0)),
    atMost: [100, 20],
  },
  {
    name: 'The small call that grows most, in a partition ten times the size, times the cost',
    worst: (workloads) => workloads['small-calls']?.rows['Ten times the size costs'].cells['10 times'].max,
    atMost: [1.5, 1],
  },
  {
    name: "A write after 5,000 visits, times a fresh workspace's",
    cells: ['After the cycles', 'Fresh'].map((column) => ['cycles', 'Coslate: a write, until saved', column]),
    atMost: [2, 1],
  },
  ...["The server's CPU for a step", 'A write, until saved', 'Joining', "The server's heap and buffers"].map((row) => ({
    name: `${row} at the end of the soak, times that at its start`,
    cells: ['At the end', 'At the start'].map((column) => ['soak', row, column]),
    atMost: [2, 1],
  })),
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
  ...['TypeScript', 'Python'].flatMap((language) => {
    const cell = (row, saver) => ['checkpoints', `${row} turns`, `${saver}, ${language}`];
    return [
      {
        name: `Ten times the LangGraph turns, times the disk space, ${language}`,
        cells: ['1,000', '100'].map((turns) => cell(`On disk, ${turns}`, 'CoslateSaver')),
        atMost: [12, 10],
      },
      ...Object.entries({ 'On disk': ['disk space', 20, 100], Time: ['time', 1] }).map(([row, [what, must, aim]]) => ({
        name: `1,000 LangGraph turns, times less ${what} than \`SqliteSaver\`, ${language}`,
        cells: ['SqliteSaver', 'CoslateSaver'].map((saver) => cell(`${row}, 1,000`, saver)),
        atLeast: [must, aim],
      })),
    ];
  }),
  ...Object.entries({ 'One word in 50 changed': 'light', 'Wholly changed': 'whole' }).map(([row, kind]) => ({
    name: `A ${kind} \`rewrite\` of ten times the text, times the time`,
    cells: ['200 kB', '20 kB'].map((column) => ['rewrite', row, column]),
    atMost: [15, 10],
  })),
  ...['ready', 'finished'].map((others) => ({
    name: `Taking and finishing among ten times the ${others} tasks, times the cost`,
    cells: ['10,000', '1,000'].map((count) => ['board', `Take and finish, the others ${others}`, `${count} tasks`]),
    atMost: [1.5, 1],
  })),
  {
    name: 'An empty task with eight workers, in plain decided writes',
    cells: ['An empty task', 'A plain decided write'].map((column) => ['workers', 'Time', column]),
    atMost: [4, 2],
  },
  {
    name: "The server's memory with ten times the archived tasks, times as much",
    cells: ['15,000', '1,500'].map((count) => ['archive', "The server's heap and buffers", `${count} archived`]),
    atMost: [1.2, 1],
  },
  {
    name: '100 busy workspaces with a webhook, times the rate without',
    cells: ['A webhook', 'No webhook'].map((column) => ['webhooks', 'Updates delivered', column]),
    atLeast: [0.9, 1],
  },
  {
    name: 'Reading the feed with 50 times the workspaces, times the cost',
    cells: ['50,000', '1,000'].map((count) => ['feed', 'Reading a page of 100', `${count} workspaces`]),
    atMost: [1.2, 1],
  },
  {
    name: 'A save reaches another synced folder, in ms',
    cells: [['folder', 'A save reaches the other folder', '2000 documents']],
    atMost: [300, 100],
  },
  ...Object.entries({ 'A save, CPU of both syncs': [1.5, 1], 'First sync of a full folder': [12, 10] }).map(
    ([row, atMost]) => ({
      name: `${row}, with ten times the files, times the cost`,
      cells: ['2000 documents', '200 documents'].map((column) => ['folder', row, column]),
      atMost,
    }),
  ),
];

export const medianOf = (workloads, workload, row, column) => workloads[workload]?.rows[row]?.cells[column]?.median;

/** The goals that these results speak to. Gives undefined if there are none. */
export function goalTable(workloads) {
  const body = GOALS.flatMap(({ name, cells, worst, atLeast, atMost, released }) => {
    const medians = worst ? [worst(workloads)] : cells.map((cell) => medianOf(workloads, ...cell));
    if (medians.includes(undefined)) return [];
    const value = medians[0] / (medians[1] ?? 1);
    const verdict = (bound) => {
      if (bound === undefined) return '';
      const met = atLeast ? value >= bound : value <= bound;
      return `${atLeast ? '≥' : '≤'} ${bound}: ${met ? 'met' : '**missed**'}`;
    };
    return [[name, figure(value), ...[...(atLeast ?? atMost), released].map(verdict)]];
  });
  return body.length > 0
    ? markdownTable([['Goal', 'Measured', 'Must reach', 'Aim', 'No worse than 0.1.0'], ...body])
    : undefined;
}
