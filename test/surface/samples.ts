import { object, union } from './layout.js';

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Fields that hold members' own data, or are keyed by their names. */
const OPEN = 'after before content counters item lists maps payload texts value values'.split(' ');

/** The fields and types that a set of JSON values shows. A field that some of them lack is optional. */
export function shapeOf(samples: unknown[]): string {
  const [objects, arrays] = [samples.filter(isObject), samples.filter(Array.isArray)];
  const fields = [...new Set(objects.flatMap(Object.keys))].sort().map((name) => {
    const held = objects.filter((one) => name in one).map((one) => one[name]);
    return `${name}${held.length < objects.length ? '?' : ''}: ${OPEN.includes(name) ? 'any' : shapeOf(held)}`;
  });
  const plain = samples.filter((one) => !isObject(one) && !Array.isArray(one));
  const options = [
    ...plain.map((one) => (one === null ? 'null' : typeof one)),
    ...(objects.length > 0 ? [object(fields)] : []),
    ...(arrays.length > 0 ? [`Array<${shapeOf(arrays.flat())}>`] : []),
  ];
  return options.length > 0 ? union(options) : 'any';
}
