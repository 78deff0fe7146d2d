import { CoslateError } from '../../../shared/protocol/errors.js';
import type {
  Filter,
  HeldPassage,
  NewPassage,
  Passage,
  PassageText,
  PassageVector,
  Postings,
  Scored,
  SearchIndex,
  ShelfChange,
  Stamp,
  Summary,
} from '../../memory/search-index.js';
import { sha256 } from '../../workspace/tokens.js';
import { Pool, type PostgresOptions, type Query } from './pool.js';
import { migrate, needPgvector } from './schema.js';

const ITEMS_PER_PAGE = 2000;
/** A pool of its own, so that searches cannot keep commits waiting for a connection. */
const POOL_SIZE = 4;

const UNEMBEDDED =
  'coslate.passages LEFT JOIN coslate.vectors USING (id) WHERE shelf = $1 AND model IS DISTINCT FROM $2';
/** For passages that are found by id. With `=` and old statistics, Postgres would read the whole shelf by its index. */
const ON_SHELF = 'shelf IS NOT DISTINCT FROM $1';
const PASSES_FILTER = '($2::text[] IS NULL OR kind = ANY ($2)) AND tags @> $3';

/** Postgres text cannot hold every string, but it can hold every string's JSON. */
const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
const unescaped = (text: string): string => JSON.parse(`"${text}"`);

/** An item may be longer than an index's row. */
const keyOf = (item: string): string => sha256(escaped(item)).slice(0, 32);

/** A lexeme names its shelf too, so that a lookup never walks through other shelves' passages. */
const lexemePrefix = (shelf: string): string => sha256(shelf).slice(0, 8);

const filtering = (shelf: string, { kinds, tags = [] }: Filter): unknown[] => [
  shelf,
  kinds ?? null,
  JSON.stringify(tags.map(escaped)),
];

function rowOf({ item, hash, passage, terms }: NewPassage): object {
  const frequencies = new Map<string, number>();
  for (const term of terms.map(escaped)) frequencies.set(term, (frequencies.get(term) ?? 0) + 1);
  return {
    item_key: keyOf(item),
    item: escaped(item),
    hash: escaped(hash),
    kind: passage.kind,
    tags: passage.tags.map(escaped),
    length: terms.length,
    frequencies: Object.fromEntries(frequencies),
    body: JSON.stringify(passage),
  };
}

const CHANGE = `
  WITH removed AS (DELETE FROM coslate.passages WHERE shelf = $1 AND id = ANY ($2) RETURNING length),
  added AS (
    INSERT INTO coslate.passages (shelf, item_key, item, hash, kind, tags, length, words, frequencies, body)
    SELECT $1, item_key, item, hash, kind, tags, length,
      array_to_tsvector(ARRAY(SELECT $4 || term FROM jsonb_object_keys(frequencies) term)), frequencies, body
    FROM json_to_recordset($3)
      AS (item_key text, item text, hash text, kind text, tags jsonb, length integer, frequencies jsonb, body text)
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
   * For each shelf that is being embedded, the passages that were last seen to wait, oldest first. No index finds them,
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

  async shelves(prefix: string): Promise<string[]> {
    const rows = await this.#pool.query<{ name: string }>(
      'SELECT name FROM coslate.shelves WHERE name >= $1 AND name < $1 || chr(127)',
      [prefix],
    );
    return rows.map(({ name }) => name);
  }

  async drop(shelves: readonly string[]): Promise<void> {
    for (const shelf of shelves) this.#waiting.delete(shelf);
    if (shelves.length > 0) await this.#pool.query('DELETE FROM coslate.shelves WHERE name = ANY ($1)', [shelves]);
  }

  async summary(shelf: string): Promise<Summary | undefined> {
    const query = 'SELECT birth, updates, mark, passages, terms FROM coslate.shelves WHERE name = $1';
    return (await this.#pool.query<Summary>(query, [shelf]))[0];
  }

  async items(shelf: string, after: string): Promise<string[]> {
    const rows = await this.#pool.query<{ item: string }>(
      `SELECT DISTINCT ON (item_key) item FROM coslate.passages WHERE shelf = $1 AND item_key > $2
       ORDER BY item_key LIMIT ${ITEMS_PER_PAGE}`,
      [shelf, after && keyOf(after)],
    );
    return rows.map(({ item }) => unescaped(item));
  }

  async held(shelf: string, items: readonly string[]): Promise<HeldPassage[]> {
    const rows = await this.#pool.query<HeldPassage>(
      'SELECT id, item, hash FROM coslate.passages WHERE shelf = $1 AND item_key = ANY ($2)',
      [shelf, items.map(keyOf)],
    );
    return rows.map(({ id, item, hash }) => ({ id, item: unescaped(item), hash: unescaped(hash) }));
  }

  async update(shelf: string, seen: Stamp | undefined, { add, remove, mark }: ShelfChange): Promise<Stamp | undefined> {
    const take = (query: Query): Promise<unknown[]> =>
      seen
        ? query('SELECT FROM coslate.shelves WHERE name = $1 AND birth = $2 AND updates = $3 FOR UPDATE', [
            shelf,
            seen.birth,
            seen.updates,
          ])
        : query('INSERT INTO coslate.shelves (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING name', [shelf]);
    const parameters = [shelf, remove, JSON.stringify(add.map(rowOf)), lexemePrefix(shelf), mark];
    const [changed] = await this.#pool.transaction(async (query) =>
      (await take(query)).length > 0 ? query<Stamp & { ids: number[] }>(CHANGE, parameters) : [],
    );
    if (!changed) return undefined;
    const { ids, ...stamp } = changed;
    for (const id of ids) this.#waiting.get(shelf)?.ids.push(id);
    return stamp;
  }

  async postings(shelf: string, term: string, filter: Filter): Promise<Postings> {
    // The terms are stemmed already, so the query is made from the lexeme itself, quoted as Postgres prints it.
    const [row] = await this.#pool.query<Postings>(
      `SELECT count(*) AS passages,
         coalesce(json_agg(json_build_array(id, frequencies -> $4, length)) FILTER (WHERE ${PASSES_FILTER}), '[]') AS matches
       FROM coslate.passages WHERE shelf = $1 AND words @@ array_to_tsvector(ARRAY[$5 || $4])::text::tsquery`,
      [...filtering(shelf, filter), escaped(term), lexemePrefix(shelf)],
    );
    return row ?? { passages: 0, matches: [] };
  }

  async read(shelf: string, ids: readonly number[]): Promise<Map<number, Passage>> {
    const rows = await this.#pool.query<{ id: number; body: string }>(
      'SELECT id, body FROM coslate.passages WHERE shelf = $1 AND id = ANY ($2)',
      [shelf, ids],
    );
    return new Map(rows.map(({ id, body }) => [id, JSON.parse(body)]));
  }

  async countUnembedded(shelf: string, model: string): Promise<number> {
    const [row] = await this.#pool.query<{ count: number }>(`SELECT count(*) FROM ${UNEMBEDDED}`, [shelf, model]);
    return row?.count ?? 0;
  }

  async unembedded(shelf: string, model: string, limit: number): Promise<PassageText[]> {
    const known = this.#waiting.get(shelf);
    const batch = known?.model === model ? await this.#newestOf(shelf, known.ids, model, limit) : [];
    if (batch.length > 0) return batch;
    this.#waiting.delete(shelf);
    const query = `SELECT json_agg(id ORDER BY id) AS ids FROM ${UNEMBEDDED}`;
    const [found] = await this.#pool.query<{ ids: number[] | null }>(query, [shelf, model]);
    if (!found?.ids) return [];
    this.#waiting.set(shelf, { model, ids: found.ids });
    return this.#newestOf(shelf, found.ids, model, limit);
  }

  async putVectors(shelf: string, model: string, vectors: readonly PassageVector[]): Promise<void> {
    const rows = vectors.map(({ id, hash, vector }) => ({ id, hash: escaped(hash), vector: vector && [...vector] }));
    // Holding the shelf keeps its passages from being removed meanwhile, and two nodes from writing in opposite orders.
    await this.#pool.transaction(async (query) => {
      await query('SELECT FROM coslate.shelves WHERE name = $1 FOR UPDATE', [shelf]);
      await query(
        `INSERT INTO coslate.vectors SELECT id, $2, vector
         FROM json_to_recordset($3) AS made (id bigint, hash text, vector real[]) JOIN coslate.passages USING (id, hash)
         WHERE ${ON_SHELF} ON CONFLICT (id) DO UPDATE SET model = $2, vector = excluded.vector`,
        [shelf, model, JSON.stringify(rows)],
      );
    });
  }

  /** An exact scan of one shelf: an approximate index over all shelves would let one's content affect another's answer. */
  async nearest(shelf: string, model: string, vector: Float32Array, filter: Filter, limit: number): Promise<Scored[]> {
    const pgvector = this.#pgvector;
    if (!pgvector) throw new CoslateError('internal', 'The search index was opened without vectors.');
    return this.#pool.query<Scored>(
      `SELECT id, coalesce(nullif(1 - ${pgvector}.cosine_distance(vector::${pgvector}.vector, $5::real[]::${pgvector}.vector), 'NaN'), 0) AS score
       FROM coslate.passages JOIN coslate.vectors USING (id)
       WHERE shelf = $1 AND model = $4 AND vector IS NOT NULL AND ${PASSES_FILTER} ORDER BY score DESC, id DESC LIMIT $6`,
      [...filtering(shelf, filter), model, [...vector], limit],
    );
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  /** The last of these passages that still wait. Those after them, which are embedded or gone, leave the list. */
  async #newestOf(shelf: string, ids: number[], model: string, limit: number): Promise<PassageText[]> {
    while (ids.length > 0) {
      // Twice as many, since the last batch is still among them.
      const last = ids.splice(-2 * limit);
      const place = ids.length;
      const rows = await this.#pool.query<{ id: number; hash: string; body: string }>(
        `SELECT id, hash, body FROM coslate.passages WHERE id = ANY ($3) AND ${ON_SHELF}
           AND (SELECT model FROM coslate.vectors WHERE id = passages.id) IS DISTINCT FROM $2 ORDER BY id`,
        [shelf, model, last],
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
