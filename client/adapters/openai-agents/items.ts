import type { AgentInputItem } from '@openai/agents';
import { fromBase64, toBase64 } from 'lib0/buffer';
import { CoslateError, messageOf } from '../../../shared/base/errors.js';
import { faultOf, fieldOf, type Json } from '../../../shared/base/json.js';
import { privatePartition } from '../../../shared/base/names.js';
import { downloadByHash, stageFile } from '../../../shared/features/documents/transfer.js';
import { callOf, type Membership } from '../member.js';
import { identityOf } from './identity.js';

// An item that is large, or that a partition cannot hold exactly, goes whole into a binary file. The thread gets a short
// form, for search and for people. The Python package keeps its items in the same way.

type Fields = Record<string, Json>;

const INLINE_LENGTH = 64_000;
const SHORT_LENGTH = 16_000;
/** The only key of an object that stands for bytes. */
const BYTES = 'coslate:bytes';

function serialise(item: unknown): { json: string; plain: boolean } {
  let plain = !Object.hasOwn(Object(item), 'coslateFile');
  try {
    if (typeof item !== 'object' || item === null || Array.isArray(item)) throw new Error('it is not an object');
    const json = JSON.stringify(item, function (this: Record<string, unknown>, key, value: unknown) {
      const given = this[key];
      if (given instanceof Uint8Array || !key.isWellFormed() || (typeof value === 'string' && !value.isWellFormed())) {
        plain = false;
        return given instanceof Uint8Array ? { [BYTES]: toBase64(given) } : value;
      }
      const fault = value === undefined ? undefined : faultOf(value);
      if (fault) throw new Error(`"${key}" is ${fault}`);
      return value;
    });
    return { json, plain };
  } catch (cause) {
    const why = `An item cannot be written as JSON, so none was stored: ${messageOf(cause)}. Convert or remove that.`;
    throw new CoslateError('invalid_input', why, { cause });
  }
}

const textOf = (part: Json): string => {
  const [text, type] = [fieldOf(part, 'text'), fieldOf(part, 'type')];
  return typeof text === 'string' ? text : `(${type})`;
};

function shortForm(item: Fields): Fields {
  const fields = Object.entries(item).flatMap(([key, value]) => {
    const text =
      (key === 'content' || key === 'output') && typeof value === 'object'
        ? [value].flat().map(textOf).join('\n')
        : value;
    return typeof text === 'string' ? [[key.toWellFormed(), text.slice(0, SHORT_LENGTH).toWellFormed()]] : [];
  });
  return Object.fromEntries(fields);
}

const partitionOf = async (me: Membership): Promise<string> => privatePartition((await identityOf(me)).name);

/** What the thread is to hold for these items. All are checked before any file is sent. */
export async function pack(me: Membership, items: readonly AgentInputItem[]): Promise<Fields[]> {
  const packed: Fields[] = [];
  for (const { json, plain } of items.map(serialise)) {
    const item: Fields = JSON.parse(json);
    if (plain && json.length <= INLINE_LENGTH) packed.push(item);
    else
      packed.push({
        ...shortForm(item),
        coslateFile: await stageFile(callOf(me), await partitionOf(me), new Blob([json])),
      });
  }
  return packed;
}

/** A copy of the item that was packed. */
export async function unpack(me: Membership, stored: Json): Promise<AgentInputItem> {
  const hash = fieldOf(stored, 'coslateFile');
  // Only what was stored as an item is read as one.
  if (typeof hash !== 'string') return structuredClone(stored) as AgentInputItem;
  return JSON.parse(
    new TextDecoder().decode(await downloadByHash(callOf(me), await partitionOf(me), hash)),
    (_key, value: Json) => {
      const bytes = fieldOf(value, BYTES);
      return typeof bytes === 'string' ? Uint8Array.from(fromBase64(bytes)) : value;
    },
  );
}
