import { assertKnownFormat, CoslateError, messageOf } from '../../../shared/base/errors.js';
import { ANNOUNCE, FUNCTIONS } from './functions.js';
import type { Pool, Query } from './pool.js';

const SCHEMA_LOCK = 0;

/**
 * The format is the number of these that have run. Text that users choose is stored as JSON, since Postgres text
 * cannot hold U+0000.
 */
const MIGRATIONS = [
  `
  CREATE TABLE coslate.workspaces (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL,
    epoch text NOT NULL,
    created_at bigint NOT NULL,
    start bigint NOT NULL,
    expiries json NOT NULL DEFAULT '[]'
  );
  CREATE UNIQUE INDEX ON coslate.workspaces (lower(name));
  CREATE INDEX ON coslate.workspaces (epoch);
  CREATE TABLE coslate.commits (
    workspace integer,
    revision bigint,
    id text NOT NULL,
    time bigint NOT NULL,
    operation text,
    streams jsonb NOT NULL,
    erases jsonb NOT NULL,
    PRIMARY KEY (workspace, revision)
  );
  CREATE TABLE coslate.entries (
    workspace integer,
    stream text COLLATE "C",
    revision bigint,
    previous bigint NOT NULL,
    checksum bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (workspace, stream, revision)
  );
  CREATE TABLE coslate.streams (
    workspace integer,
    stream text COLLATE "C",
    first bigint NOT NULL,
    last bigint NOT NULL,
    PRIMARY KEY (workspace, stream)
  ) WITH (fillfactor = 50);
  CREATE TABLE coslate.states (
    workspace integer,
    stream text COLLATE "C",
    revision bigint,
    debt bigint NOT NULL,
    checksum bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (workspace, stream, revision)
  );
  CREATE TABLE coslate.receipts (
    workspace integer,
    caller text COLLATE "C",
    id text COLLATE "C",
    input_hash text NOT NULL,
    streams jsonb NOT NULL,
    time bigint NOT NULL,
    answer text,
    PRIMARY KEY (workspace, caller, id)
  );
  CREATE INDEX ON coslate.receipts (time);

  CREATE TABLE coslate.shelves (
    name text COLLATE "C" PRIMARY KEY,
    birth text NOT NULL DEFAULT gen_random_uuid(),
    updates bigint NOT NULL DEFAULT 0,
    mark text NOT NULL DEFAULT '',
    passages bigint NOT NULL DEFAULT 0,
    terms bigint NOT NULL DEFAULT 0
  );
  CREATE TABLE coslate.passages (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    shelf text COLLATE "C" NOT NULL REFERENCES coslate.shelves ON DELETE CASCADE,
    item_key text COLLATE "C" NOT NULL,
    item text NOT NULL,
    hash text NOT NULL,
    kind text NOT NULL,
    tags jsonb NOT NULL,
    length integer NOT NULL,
    words tsvector NOT NULL,
    frequencies jsonb NOT NULL,
    body text NOT NULL
  );
  CREATE INDEX ON coslate.passages (shelf, item_key);
  CREATE INDEX ON coslate.passages USING gin (words);
  CREATE TABLE coslate.vectors (
    id bigint PRIMARY KEY REFERENCES coslate.passages ON DELETE CASCADE,
    model text NOT NULL,
    vector real[]
  );
  ${FUNCTIONS}`,
  `
  CREATE TABLE coslate.blobs (hash text COLLATE "C" PRIMARY KEY, size bigint NOT NULL);
  CREATE TABLE coslate.blob_parts (
    hash text COLLATE "C" REFERENCES coslate.blobs ON DELETE CASCADE,
    at bigint,
    checksum bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (hash, at)
  );
  -- Most binary files are compressed already.
  ALTER TABLE coslate.blob_parts ALTER bytes SET STORAGE EXTERNAL;
  CREATE TABLE coslate.records (
    workspace integer,
    stream text COLLATE "C",
    key bytea,
    revision bigint,
    until bigint,
    size bigint NOT NULL,
    hash text COLLATE "C" REFERENCES coslate.blobs,
    checksum bigint NOT NULL,
    bytes bytea,
    PRIMARY KEY (workspace, stream, key, revision)
  );
  CREATE INDEX ON coslate.records (hash) WHERE hash IS NOT NULL;
  CREATE INDEX ON coslate.records (workspace, until) WHERE until IS NOT NULL;
  ALTER TABLE coslate.passages ADD thread text, ADD expires_at float8, ADD superseded boolean NOT NULL DEFAULT false;

  CREATE TABLE coslate.feed (
    position bigint PRIMARY KEY,
    epoch text NOT NULL,
    stream text COLLATE "C" NOT NULL,
    time bigint NOT NULL,
    facts text NOT NULL,
    subject text
  );
  CREATE INDEX ON coslate.feed (epoch, stream);
  CREATE TABLE coslate.outbox (LIKE coslate.feed, PRIMARY KEY (position));
  ALTER TABLE coslate.outbox ALTER position ADD GENERATED ALWAYS AS IDENTITY;
  -- For each data folder that was migrated, "copied" has the last position that was taken from its feed.
  CREATE TABLE coslate.feed_bounds (birth text NOT NULL, start bigint NOT NULL, last bigint NOT NULL, copied jsonb NOT NULL);
  INSERT INTO coslate.feed_bounds VALUES (right(gen_random_uuid()::text, 12), 0, 0, '{}');
  CREATE TABLE coslate.webhooks (
    id text PRIMARY KEY,
    settings text NOT NULL,
    progress text NOT NULL,
    node text,
    until bigint NOT NULL DEFAULT 0,
    place bigint GENERATED ALWAYS AS IDENTITY
  );
  CREATE TABLE coslate.alarms (epoch text PRIMARY KEY, workspace text NOT NULL, at bigint NOT NULL);
  CREATE INDEX ON coslate.alarms (at);
  ${ANNOUNCE}`,
];

/** An expression that fails once a later release has upgraded the schema under this running node. */
export const SAME_FORMAT = `coslate.expect_format(${MIGRATIONS.length})`;

/** It asks the catalogue's tables, since a name that was missing before the lock may still be cached as missing. */
async function formatOf(query: Query): Promise<number> {
  const tables = await query("SELECT FROM pg_tables WHERE schemaname = 'coslate' AND tablename = 'format'");
  const [row] = tables.length > 0 ? await query<{ version: number }>('SELECT version FROM coslate.format') : [];
  return row?.version ?? 0;
}

/** Brings the schema up to date. Nodes that start at once take turns, and one that finds it current changes nothing. */
export async function migrate(pool: Pool): Promise<void> {
  const upgrade = async (query: Query): Promise<void> => {
    const [settings] = await query<{ encoding: string; standby: boolean }>(
      "SELECT current_setting('server_encoding') AS encoding, pg_is_in_recovery() AS standby",
    );
    if (settings?.standby)
      throw new CoslateError('invalid_input', 'The database is a read-only standby. Connect to the primary.');
    if (settings?.encoding !== 'UTF8')
      throw new CoslateError('invalid_input', `The database's encoding is ${settings?.encoding}. Use one in UTF8.`);
    const format = await formatOf(query);
    assertKnownFormat('The database', format, MIGRATIONS.length);
    if (format === MIGRATIONS.length) return;
    try {
      // Even with IF NOT EXISTS, creating a schema needs a right that the schema's owner may lack.
      if ((await query("SELECT FROM pg_namespace WHERE nspname = 'coslate'")).length === 0)
        await query('CREATE SCHEMA coslate');
      if (format === 0) await query('CREATE TABLE coslate.format AS SELECT 0 AS version');
      // Every transaction of an older node has read this table, so this waits for them and holds back the next.
      await query('LOCK TABLE coslate.format');
      for (const migration of MIGRATIONS.slice(format)) await query(migration);
      await query('UPDATE coslate.format SET version = $1', [MIGRATIONS.length]);
    } catch (error) {
      throw new CoslateError(
        'storage_failed',
        `Cannot set up the schema "coslate". ${messageOf(error)} The user must own that schema, or be allowed to create it.`,
      );
    }
  };
  await pool.transaction(upgrade, { lock: SCHEMA_LOCK });
  pool.guard(SAME_FORMAT);
}

/** Installs pgvector if the user may, and gives the quoted name of the schema that it is in. */
export function needPgvector(pool: Pool): Promise<string> {
  const find = "SELECT extnamespace::regnamespace::text AS schema FROM pg_extension WHERE extname = 'vector'";
  const install = async (query: Query): Promise<string> => {
    const [found] = await query<{ schema: string }>(find);
    if (found) return found.schema;
    await query('CREATE EXTENSION vector SCHEMA coslate').catch((error) => {
      throw new CoslateError(
        'invalid_input',
        `Embeddings need the Postgres extension pgvector. ${messageOf(error)} Install it, and run "CREATE EXTENSION vector" in this database as a superuser.`,
      );
    });
    return 'coslate';
  };
  return pool.transaction(install, { lock: SCHEMA_LOCK });
}
