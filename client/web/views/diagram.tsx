import type { MachineDefinition } from '../../index.js';
import { spoken } from '../ui/format.js';

const BOX = { width: 150, height: 32 };
const ROW = 68;
const LANE = 22;
const CHARACTER = 6.4;
const MAX_LABEL = 22;

const short = (text: string): string => (text.length > MAX_LABEL ? `${text.slice(0, MAX_LABEL - 1)}…` : text);

interface Edge {
  readonly from: number;
  readonly to: number;
  readonly label: string;
}

function graphOf({ initial, states = [], transitions }: MachineDefinition): { names: string[]; edges: Edge[] } {
  const named = [...transitions.map(({ to }) => to), ...transitions.flatMap(({ from }) => from)];
  const names = [...new Set([initial, ...named, ...states])].filter((name) => name !== '*');
  const edges = new Map<string, Edge>();
  for (const rule of transitions) {
    const to = names.indexOf(rule.to);
    for (const source of rule.from === '*' ? names : [rule.from].flat()) {
      const from = names.indexOf(source);
      const label = [edges.get(`${from}>${to}`)?.label, rule.event.replaceAll('_', ' ')].filter(Boolean).join(', ');
      edges.set(`${from}>${to}`, { from, to, label });
    }
  }
  return { names, edges: [...edges.values()] };
}

/** States in a column. A step down is straight, a jump ahead curves right, and a step back curves left. */
export function Diagram({ definition, state }: { definition: MachineDefinition; state: string }) {
  const { names, edges } = graphOf(definition);
  const middle = (index: number): number => index * ROW + BOX.height / 2;
  const arrows = edges.map(({ from, to, label }) => {
    if (to === from + 1) {
      const [top, bottom] = [from * ROW + BOX.height, to * ROW - 1];
      return { label, from, path: `M0 ${top}V${bottom}`, x: 8, y: (top + bottom) / 2, side: 1 };
    }
    const side = to > from ? 1 : -1;
    const edge = (side * BOX.width) / 2;
    const reach = side * (14 + LANE * Math.max(1, Math.abs(to - from)));
    const [start, end] = [middle(from) + side * 6, middle(to) - side * 6];
    const path = `M${edge} ${start}C${edge + reach} ${start} ${edge + reach} ${end} ${edge + side} ${end}`;
    return { label, from, path, x: edge + reach * 0.75 + side * 6, y: (start + end) / 2, side };
  });
  const half = Math.max(170, ...arrows.map(({ x, label }) => Math.abs(x) + short(label).length * CHARACTER));
  const height = (names.length - 1) * ROW + BOX.height + 4;
  return (
    <svg
      class="diagram"
      viewBox={`${-half} -2 ${half * 2} ${height}`}
      width={half * 2}
      role="img"
      aria-label={`States: ${names.map(spoken).join(', ')}. Now: ${spoken(state)}.`}
    >
      <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="7" markerHeight="7" orient="auto">
        <path d="M1 1 7 4 1 7" />
      </marker>
      {arrows.map(({ path, label, from, x, y, side }) => (
        <g key={path} class={`edge ${names[from] === state ? 'open' : ''}`}>
          <title>{label}</title>
          <path d={path} marker-end="url(#arrow)" />
          <text x={x} y={y} text-anchor={side > 0 ? 'start' : 'end'}>
            {short(label)}
          </text>
        </g>
      ))}
      {names.map((name, index) => (
        <g key={name} class={`node ${name === state ? 'present' : ''}`}>
          <title>{name}</title>
          <rect x={-BOX.width / 2} y={index * ROW} {...BOX} rx="8" />
          <text y={middle(index)} text-anchor="middle">
            {short(spoken(name))}
          </text>
        </g>
      ))}
    </svg>
  );
}
