import { z } from 'zod';
import { encodeJson, parseJson } from '../../shared/base/large-json.js';
import { kindSchema, LEDGER, nameSchema, partitionSchema, roleSchema, SHARED } from '../../shared/base/names.js';
import type { Work } from '../../shared/base/slices.js';
import type { Row } from '../engine/contents/directory.js';
import { REWIND_RECORDS, rewindRecordSchema } from '../history/rewind-records.js';
import { conforming, damagedSnapshot, notJson } from '../storage/snapshot/files.js';

// A snapshot takes only the directory's tables that are named here. So it never has tokens, leases or loans.

const revision = z.int().positive();

const TABLES = {
  members: {
    key: nameSchema,
    value: z.strictObject({
      role: roleSchema.exclude(['commenter']),
      commenter: z.literal(true).optional(),
      kind: kindSchema,
      displayName: z.string().optional(),
      since: revision,
    }),
  },
  identities: {
    key: z.string().regex(/^[\da-f]{64}$/),
    value: z.strictObject({
      member: nameSchema,
      removed: z.literal(true).optional(),
      named: z.strictObject({ name: z.string(), at: z.number() }).optional(),
    }),
  },
  partitions: {
    key: partitionSchema,
    value: z.strictObject({ generation: revision, roster: z.array(nameSchema).optional() }),
  },
  purges: { key: partitionSchema, value: z.strictObject({ generation: revision, by: z.string() }) },
};

const numeral = z.string().regex(/^\d+$/);

/** Each partition has one of these, named by the prefix and the partition. */
const PARTITION_TABLES = [
  {
    prefix: 'authors/',
    key: numeral,
    value: z.strictObject({ member: z.string().nullable(), retired: z.literal(true).optional() }),
  },
  { prefix: REWIND_RECORDS, key: numeral, value: rewindRecordSchema },
];

const isAboutMembers = (table: string): table is 'members' | 'identities' =>
  table === 'members' || table === 'identities';

function schemasOf(table: string): { key: z.ZodType; value: z.ZodType; prefix?: string } | undefined {
  if (isAboutMembers(table) || table === 'partitions' || table === 'purges') return TABLES[table];
  return PARTITION_TABLES.find(({ prefix }) => table.startsWith(prefix));
}

export const isPublic = (partition: string): boolean => partition === SHARED || partition === LEDGER;

/** The rows of a directory's stored entry or state that go into a snapshot. */
export function* keptRows(bytes: Uint8Array, withPrivate: boolean): Work<Row[]> {
  const kept: Row[] = [];
  // The directory wrote these bytes.
  for (const row of (yield* parseJson(new TextDecoder().decode(bytes))) as Row[]) {
    const [table, key] = row;
    const schemas = schemasOf(table);
    const partition = schemas?.prefix ? table.slice(schemas.prefix.length) : key;
    if (schemas && (withPrivate || isAboutMembers(table) || isPublic(partition))) kept.push(row);
    yield;
  }
  return kept;
}

/** `encodeRows` as work. */
export function* encodingRows(rows: readonly Row[]): Work<Uint8Array> {
  return Buffer.concat(yield* encodeJson(rows));
}

const listSchema = z.array(z.unknown());
const rowSchema = z.tuple([z.string(), z.string(), z.unknown()]);

/** Reads rows out of a snapshot. */
export function* parseRows(bytes: Uint8Array, where: string): Work<Row[]> {
  let parsed: unknown;
  try {
    parsed = yield* parseJson(new TextDecoder().decode(bytes));
  } catch (error) {
    throw notJson(where, error);
  }
  const rows: Row[] = [];
  for (const item of Array.isArray(parsed) ? parsed : conforming(listSchema, parsed, where)) {
    const row = conforming(rowSchema, item, `the rows of ${where}`);
    const [table, key, value] = row;
    const schemas = schemasOf(table);
    if (!schemas) throw damagedSnapshot(`${where} has a table that no snapshot holds`);
    conforming(schemas.key, key, `the keys of ${where}`);
    if (value !== null) conforming(schemas.value, value, `the rows of ${where}`);
    rows.push(row);
    yield;
  }
  return rows;
}
