import { countsOf } from '../../../shared/base/arrays.js';
import { CoslateError } from '../../../shared/base/errors.js';
import { sha256 } from '../../base/tokens.js';
import {
  type Filter,
  type HeldPassage,
  labelsOf,
  type NewPassage,
  type Passage,
  type PassageText,
  type PassageVector,
  type Postings,
  type Scored,
  type SearchIndex,
  type ShardChange,
  type Stamp,
  type Summary,
} from '../search-index.js';
import { Pool, type PostgresOptions } from './pool.js';
import { migrate, needPgvector } from './schema.js';

// In the tables, a shard is called a shelf.

const ITEMS_PER_PAGE = 2000;
/** A pool of its own, so that searches cannot keep commits waiting for a connection. */
const POOL_SIZE = 4;

const UNEMBEDDED =
  'coslate.passages LEFT JOIN coslate.vectors USING (id) WHERE shelf = $1 AND model IS DISTINCT FROM $2';
/** For passages that are found by id. With `=` and old statistics, Postgres would read the whole shard by its index. */
const IN_SHARD = 'shelf IS NOT DISTINCT FROM $1';
const PASSES_FILTER = `($2::text[] IS NULL OR kind = ANY ($2)) AND tags @> $3
  AND (thread <> $4) IS NOT TRUE AND (expires_at <= $5) IS NOT TRUE AND ($6 OR NOT superseded)`;

/** Postgres text cannot hold every string, but it can hold every string's JSON. */
const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
const unescaped = (text: string): string => JSON.parse(`"${text}"`);

/** An item may be longer than an index's row. */
const keyOf = (item: string): string => sha256(escaped(item)).slice(0, 32);

/** A lexeme names its shard too, so that a lookup never walks through other shards' passages. */
const lexemePrefix = (shard: string): string => sha256(shard).slice(0, 8);

const filtering = (shard: string, filter: Filter): unknown[] => [
  shard,
  filter.kinds ?? null,
  JSON.stringify(labelsOf(filter).map(escaped)),
  filter.thread === undefined ? null : escaped(filter.thread),
  filter.now ?? null,
  filter.superseded ?? false,
];

function rowOf({ item, hash, passage, terms }: NewPassage): object {
  return {
    item_key: keyOf(item),
    item: escaped(item),
    hash: escaped(hash),
    kind: passage.kind,
    tags: labelsOf(passage).map(escaped),
    thread: passage.thread && escaped(passage.thread),
    expires_at: passage.expiresAt,
    superseded: passage.supersededBy !== undefined,
    length: terms.length,
    frequencies: Object.fromEntries(countsOf(terms.map(escaped))),
    body: JSON.stringify(passage),
  };
}

const CHANGE = `
  WITH removed AS (DELETE FROM coslate.passages WHERE shelf = $1 AND id = ANY ($2) RETURNING length),
  added AS (
    INSERT INTO coslate.passages
      (shelf, item_key, item, hash, kind, tags, thread, expires_at, superseded, length, words, frequencies, body)
    SELECT $1, item_key, item, hash, kind, tags, thread, expires_at, superseded, length,
      array_to_tsvector(ARRAY(SELECT $4 || term FROM jsonb_object_keys(frequencies) term)), frequencies, body
    FROM json_to_recordset($3)
      AS (item_key text, item text, hash text, kind text, tags jsonb, thread text, expires_at float8,
        superseded boolean, length integer, frequencies jsonb, body text)
    RETURNING id, length)
  UPDATE coslate.shelves SET mark = $5, updates = updates + 1,
    passages = passages + (SELECT count(*) FROM added) - (SELECT count(*) FROM removed),
    terms = terms + (SELECT coalesce(sum(length), 0) FROM added) - (SELECT coalesce(sum(length), 0) FROM removed)
  WHERE name = $1 RETURNING birth, updates, (SELECT coalesce(json_agg(id ORDER BY id), '[]') FROM added) AS ids`;

/** Terms in a `tsvector` with a GIN index, and vectors compared by pgvector. All nodes share it. */
export class PostgresIndex implements SearchIndex {
  readonly #pool: Pool;
  /** The schema that pgvector is in. */
  readonly #pgvector: string | undefined;
  /**
   * For each shard that is being embedded, the passages that were last seen to wait, oldest first. No index finds them,
   * so one scan serves all their batches. It is only a hint: each batch is checked, and an empty list means a new scan.
   */
  readonly #waiting = new Map<string, { readonly model: string; readonly ids: number[] }>();

  private constructor(pool: Pool, pgvector: string | undefined) {
    this.#pool = pool;
    this.#pgvector = pgvector;
  }

  /** Only with `vectors` does it need pgvector. */
  static async open(options: PostgresOptions, { vectors }: { vectors: boolean }): Promise<PostgresIndex> {
    let pgvector: string | undefined;
    const pool = await Pool.open({ ...options, poolSize: POOL_SIZE }, async (opened) => {
      await migrate(opened);
      if (vectors) pgvector = await needPgvector(opened);
    });
    return new PostgresIndex(pool, pgvector);
  }

  async shards(prefix: string): Promise<string[]> {
    const query = 'SELECT name FROM coslate.shelves WHERE name >= $1 AND name < $1 || chr(127)';
    return (await this.#pool.query<{ name: string }>(query, [prefix])).map(({ name }) => name);
  }

  async drop(shards: readonly string[]): Promise<void> {
    for (const shard of shards) this.#waiting.delete(shard);
    if (shards.length > 0) await this.#pool.query('DELETE FROM coslate.shelves WHERE name = ANY ($1)', [shards]);
  }

  async summary(shard: string): Promise<Summary | undefined> {
    const query = 'SELECT birth, updates, mark, passages, terms FROM coslate.shelves WHERE name = $1';
    return (await this.#pool.query<Summary>(query, [shard]))[0];
  }

  async items(shard: string, after: string): Promise<string[]> {
    const rows = await this.#pool.query<{ item: string }>(
      `SELECT DISTINCT ON (item_key) item FROM coslate.passages WHERE shelf = $1 AND item_key > $2
       ORDER BY item_key LIMIT ${ITEMS_PER_PAGE}`,
      [shard, after && keyOf(after)],
    );
    return rows.map(({ item }) => unescaped(item));
  }

  async held(shard: string, items: readonly string[]): Promise<HeldPassage[]> {
    const query = 'SELECT id, item, hash FROM coslate.passages WHERE shelf = $1 AND item_key = ANY ($2)';
    const rows = await this.#pool.query<HeldPassage>(query, [shard, items.map(keyOf)]);
    return rows.map(({ id, item, hash }) => ({ id, item: unescaped(item), hash: unescaped(hash) }));
  }

  async update(shard: string, seen: Stamp | undefined, { add, remove, mark }: ShardChange): Promise<Stamp | undefined> {
    const hold = 'SELECT FROM coslate.shelves WHERE name = $1 AND birth = $2 AND updates = $3 FOR UPDATE';
    const make = 'INSERT INTO coslate.shelves (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING name';
    const parameters = [shard, remove, JSON.stringify(add.map(rowOf)), lexemePrefix(shard), mark];
    const [changed] = await this.#pool.transaction(async (query) => {
      const taken = await (seen ? query(hold, [shard, seen.birth, seen.updates]) : query(make, [shard]));
      return taken.length > 0 ? query<Stamp & { ids: number[] }>(CHANGE, parameters) : [];
    });
    if (!changed) return undefined;
    const { ids, ...stamp } = changed;
    for (const id of ids) this.#waiting.get(shard)?.ids.push(id);
    return stamp;
  }

  async postings(shard: string, term: string, filter: Filter): Promise<Postings> {
    // The terms are stemmed already, so the query is made from the lexeme itself, quoted as Postgres prints it.
    const [row] = await this.#pool.query<Postings>(
      `SELECT count(*) AS passages,
         coalesce(json_agg(json_build_array(id, frequencies -> $7, length)) FILTER (WHERE ${PASSES_FILTER}), '[]') AS matches
       FROM coslate.passages WHERE shelf = $1 AND words @@ array_to_tsvector(ARRAY[$8 || $7])::text::tsquery`,
      [...filtering(shard, filter), escaped(term), lexemePrefix(shard)],
    );
    return row ?? { passages: 0, matches: [] };
  }

  async read(shard: string, ids: readonly number[]): Promise<Map<number, Passage>> {
    const query = 'SELECT id, body FROM coslate.passages WHERE shelf = $1 AND id = ANY ($2)';
    const rows = await this.#pool.query<{ id: number; body: string }>(query, [shard, ids]);
    return new Map(rows.map(({ id, body }) => [id, JSON.parse(body)]));
  }

  async countUnembedded(shard: string, model: string): Promise<number> {
    const [row] = await this.#pool.query<{ count: number }>(`SELECT count(*) FROM ${UNEMBEDDED}`, [shard, model]);
    return row?.count ?? 0;
  }

  async unembedded(shard: string, model: string, limit: number): Promise<PassageText[]> {
    const known = this.#waiting.get(shard);
    const batch = known?.model === model ? await this.#newestOf(shard, known.ids, model, limit) : [];
    if (batch.length > 0) return batch;
    this.#waiting.delete(shard);
    const query = `SELECT json_agg(id ORDER BY id) AS ids FROM ${UNEMBEDDED}`;
    const [found] = await this.#pool.query<{ ids: number[] | null }>(query, [shard, model]);
    if (!found?.ids) return [];
    this.#waiting.set(shard, { model, ids: found.ids });
    return this.#newestOf(shard, found.ids, model, limit);
  }

  async putVectors(shard: string, model: string, vectors: readonly PassageVector[]): Promise<void> {
    const rows = vectors.map(({ id, hash, vector }) => ({ id, hash: escaped(hash), vector: vector && [...vector] }));
    // Holding the shard keeps its passages from being removed meanwhile, and two nodes from writing in opposite orders.
    await this.#pool.transaction(async (query) => {
      await query('SELECT FROM coslate.shelves WHERE name = $1 FOR UPDATE', [shard]);
      await query(
        `INSERT INTO coslate.vectors SELECT id, $2, vector
         FROM json_to_recordset($3) AS made (id bigint, hash text, vector real[]) JOIN coslate.passages USING (id, hash)
         WHERE ${IN_SHARD} ON CONFLICT (id) DO UPDATE SET model = $2, vector = excluded.vector`,
        [shard, model, JSON.stringify(rows)],
      );
    });
  }

  /** An exact scan of one shard: an approximate index over all shards would let one's content affect another's answer. */
  async nearest(shard: string, model: string, vector: Float32Array, filter: Filter, limit: number): Promise<Scored[]> {
    const pgvector = this.#pgvector;
    if (!pgvector) throw new CoslateError('internal', 'The search index was opened without vectors.');
    return this.#pool.query<Scored>(
      `SELECT id, coalesce(nullif(1 - ${pgvector}.cosine_distance(vector::${pgvector}.vector, $8::real[]::${pgvector}.vector), 'NaN'), 0) AS score
       FROM coslate.passages JOIN coslate.vectors USING (id)
       WHERE shelf = $1 AND model = $7 AND vector IS NOT NULL AND ${PASSES_FILTER} ORDER BY score DESC, id DESC LIMIT $9`,
      [...filtering(shard, filter), model, [...vector], limit],
    );
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  /** The last of these passages that still wait. Those after them, which are embedded or gone, leave the list. */
  async #newestOf(shard: string, ids: number[], model: string, limit: number): Promise<PassageText[]> {
    while (ids.length > 0) {
      // Twice as many, since the last batch is still among them.
      const last = ids.splice(-2 * limit);
      const place = ids.length;
      const rows = await this.#pool.query<{ id: number; hash: string; body: string }>(
        `SELECT id, hash, body FROM coslate.passages WHERE id = ANY ($3) AND ${IN_SHARD}
           AND (SELECT model FROM coslate.vectors WHERE id = passages.id) IS DISTINCT FROM $2 ORDER BY id`,
        [shard, model, last],
      );
      ids.splice(place, 0, ...rows.map(({ id }) => id));
      if (rows.length < limit && place > 0) continue;
      return rows
        .slice(-limit)
        .reverse()
        .map(({ id, hash, body }) => ({ id, hash: unescaped(hash), text: JSON.parse(body).text }));
    }
    return [];
  }
}
