import { isShort, STEP, stringPieces } from '../../shared/base/large-json.js';

/** A partition's state holds kinds, which hold names, which hold items. Only at that depth is much likely to be short. */
const ITEM_DEPTH = 3;

/** The text of `JSON.stringify(value, null, 2)` in pieces, since the whole may be longer than a string can be. */
export function* indentedJson(value: unknown, depth = 0): Generator<string> {
  const lineBreak = `\n${'  '.repeat(depth)}`;
  if (typeof value === 'string' && value.length > STEP) return yield* stringPieces(value);
  if (typeof value !== 'object' || value === null || (depth >= ITEM_DEPTH && isShort(value)))
    return yield JSON.stringify(value, null, 2).replaceAll('\n', lineBreak);
  const isList = Array.isArray(value);
  let empty = true;
  yield isList ? '[' : '{';
  for (const key of isList ? value.keys() : Object.keys(value)) {
    const member: unknown = Reflect.get(value, key);
    if (member === undefined && !isList) continue;
    yield `${empty ? '' : ','}${lineBreak}  ${isList ? '' : `${JSON.stringify(key)}: `}`;
    yield* indentedJson(member ?? null, depth + 1);
    empty = false;
  }
  yield `${empty ? '' : lineBreak}${isList ? ']' : '}'}`;
}
