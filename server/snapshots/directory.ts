import { z } from 'zod';
import { kindSchema, LEDGER, nameSchema, partitionSchema, roleSchema, SHARED } from '../../shared/protocol/names.js';
import { REWINDINGS, rewindingSchema } from '../history/rewindings.js';
import { conforming, damagedSnapshot, parseJson } from '../storage/snapshot/manifest.js';
import type { Row } from '../workspace/directory.js';

// A snapshot takes only the directory's tables that are named here. So it never has tokens, leases or loans.

const revision = z.int().positive();

const TABLES = {
  members: { key: nameSchema, value: z.strictObject({ role: roleSchema, kind: kindSchema, since: revision }) },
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
  { prefix: REWINDINGS, key: numeral, value: rewindingSchema },
];

function schemasOf(table: string): { key: z.ZodType; value: z.ZodType; prefix?: string } | undefined {
  if (table === 'members' || table === 'partitions' || table === 'purges') return TABLES[table];
  return PARTITION_TABLES.find(({ prefix }) => table.startsWith(prefix));
}

export const isPublic = (partition: string): boolean => partition === SHARED || partition === LEDGER;

/** The rows of a directory's stored entry or state that go into a snapshot. */
export function keptRows(bytes: Uint8Array, withPrivate: boolean): Row[] {
  const rows: Row[] = JSON.parse(new TextDecoder().decode(bytes));
  return rows.filter(([table, key]) => {
    const schemas = schemasOf(table);
    if (!schemas) return false;
    if (withPrivate || table === 'members') return true;
    return isPublic(schemas.prefix ? table.slice(schemas.prefix.length) : key);
  });
}

const rowsSchema = z.array(z.tuple([z.string(), z.string(), z.unknown()]));

/** Reads rows out of a snapshot. */
export function parseRows(bytes: Uint8Array, where: string): Row[] {
  const rows = conforming(rowsSchema, parseJson(bytes, where), where);
  for (const [table, key, value] of rows) {
    const schemas = schemasOf(table);
    if (!schemas) throw damagedSnapshot(`${where} has a table that no snapshot holds`);
    conforming(schemas.key, key, `the keys of ${where}`);
    if (value !== null) conforming(schemas.value, value, `the rows of ${where}`);
  }
  return rows;
}
