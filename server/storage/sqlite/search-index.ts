import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  type Filter,
  type HeldPassage,
  labelsOf,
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
import { type ShardFile, ShardFiles } from './shard-files.js';

const ITEMS_PER_PAGE = 2000;
/** SQLite runs on the thread that commits, so a scan of vectors stops this often to let other work in. */
const VECTORS_PER_STEP = 1024;

const PASSES_FILTER = `(@kinds IS NULL OR kind IN (SELECT value FROM json_each(@kinds)))
  AND superseded <= @superseded AND (expires_at <= @now) IS NOT TRUE AND (thread <> @thread) IS NOT TRUE
  AND (@tags IS NULL OR NOT EXISTS (SELECT value FROM json_each(@tags) EXCEPT SELECT value FROM json_each(tags)))`;
/** Ranges, since `<>` cannot use the index. A passage that no model has seen has the model ''. */
const OTHER_MODELS = ["model = ''", "model > '' AND model < @model", 'model > @model'];
const RECORD_CHANGE = `
  UPDATE summary SET mark = ?, updates = updates + 1, passages = passages + ?, terms = terms + ? RETURNING birth, updates`;

const ADD_PASSAGE = `
  INSERT INTO passages (length, kind, tags, thread, expires_at, superseded, item, hash) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`;

function parametersOf(filter: Filter): Record<string, string | number | null> {
  const labels = labelsOf(filter);
  return {
    kinds: filter.kinds ? JSON.stringify(filter.kinds) : null,
    tags: labels.length > 0 ? JSON.stringify(labels) : null,
    thread: filter.thread ?? null,
    superseded: filter.superseded ? 1 : 0,
    now: filter.now ?? null,
  };
}

const bytesOf = ({ buffer, byteOffset, byteLength }: Float32Array): Buffer =>
  Buffer.from(buffer, byteOffset, byteLength);
const summaryOf = (file: ShardFile): Summary | undefined => file.sql<Summary>('SELECT * FROM summary').get();

/** Terms in FTS5, and vectors compared by sqlite-vec. */
export class SqliteIndex implements SearchIndex {
  readonly #files: ShardFiles;

  /** With no folder, the index is kept in memory. */
  constructor(folder?: string) {
    this.#files = new ShardFiles(folder);
  }

  async shards(prefix: string): Promise<string[]> {
    return this.#files.list(prefix);
  }

  async drop(shards: readonly string[]): Promise<void> {
    for (const shard of shards) this.#files.drop(shard);
  }

  async summary(shard: string): Promise<Summary | undefined> {
    return this.#files.use(shard, summaryOf);
  }

  async items(shard: string, after: string): Promise<string[]> {
    const query = `SELECT DISTINCT item FROM passages WHERE item > ? ORDER BY item LIMIT ${ITEMS_PER_PAGE}`;
    return this.#files.use(shard, (file) => file.sql<string>(query).pluck().all(after)) ?? [];
  }

  async held(shard: string, items: readonly string[]): Promise<HeldPassage[]> {
    const query = 'SELECT id, item, hash FROM passages WHERE item IN (SELECT value FROM json_each(?))';
    return this.#rows(shard, query, JSON.stringify(items));
  }

  async update(shard: string, seen: Stamp | undefined, { add, remove, mark }: ShardChange): Promise<Stamp | undefined> {
    const now = this.#files.use(shard, summaryOf);
    if (now?.birth !== seen?.birth || now?.updates !== seen?.updates) return undefined;
    const change = (file: ShardFile): Stamp | undefined => {
      let passages = add.length;
      let total = 0;
      for (const id of remove) {
        const gone = file.sql<{ length: number }>('DELETE FROM passages WHERE id = ? RETURNING length').get(id);
        if (!gone) continue;
        for (const table of ['bodies', 'vectors']) file.sql(`DELETE FROM ${table} WHERE id = ?`).run(id);
        file.sql('DELETE FROM words WHERE rowid = ?').run(id);
        passages--;
        total -= gone.length;
      }
      for (const { item, hash, passage, terms } of add) {
        const { kind, thread = null, expiresAt = null, supersededBy } = passage;
        const [labels, superseded] = [JSON.stringify(labelsOf(passage)), supersededBy === undefined ? 0 : 1];
        const { lastInsertRowid } = file
          .sql(ADD_PASSAGE)
          .run(terms.length, kind, labels, thread, expiresAt, superseded, item, hash);
        const id = BigInt(lastInsertRowid);
        file.sql('INSERT INTO bodies VALUES (?, ?)').run(id, JSON.stringify(passage));
        file.sql('INSERT INTO words (rowid, terms) VALUES (?, ?)').run(id, terms.join(' '));
        total += terms.length;
      }
      return file.sql<Stamp>(RECORD_CHANGE).get(mark, passages, total);
    };
    return this.#files.use(shard, change, true);
  }

  async postings(shard: string, term: string, filter: Filter): Promise<Postings> {
    // One JSON text crosses into JavaScript several times faster than a row for each passage.
    const query = `
      SELECT count(*) AS passages,
        json_group_array(json_array(id, frequency, length)) FILTER (WHERE ${PASSES_FILTER}) AS matches
      FROM (SELECT doc, count(*) AS frequency FROM occurrences WHERE term = @term GROUP BY doc)
      CROSS JOIN passages ON id = doc`;
    const [row] = this.#rows<{ passages: number; matches: string }>(shard, query, { term, ...parametersOf(filter) });
    return { passages: row?.passages ?? 0, matches: JSON.parse(row?.matches ?? '[]') };
  }

  async read(shard: string, ids: readonly number[]): Promise<Map<number, Passage>> {
    const query = 'SELECT id, json FROM bodies WHERE id IN (SELECT value FROM json_each(?))';
    const rows = this.#rows<{ id: number; json: string }>(shard, query, JSON.stringify(ids));
    return new Map(rows.map(({ id, json }) => [id, JSON.parse(json)]));
  }

  async countUnembedded(shard: string, model: string): Promise<number> {
    const query = `SELECT ${OTHER_MODELS.map((range) => `(SELECT count(*) FROM passages WHERE ${range})`).join(' + ')}`;
    return this.#files.use(shard, (file) => file.sql<number>(query).pluck().get({ model })) ?? 0;
  }

  async unembedded(shard: string, model: string, limit: number): Promise<PassageText[]> {
    // Each range is read in the index's own order, so a batch costs the same however many passages wait.
    const ends = OTHER_MODELS.map(
      (range) => `SELECT * FROM (SELECT id FROM passages WHERE ${range} ORDER BY model DESC, id DESC LIMIT @limit)`,
    );
    const query = `
      SELECT id, hash, json ->> 'text' AS text FROM (${ends.join(' UNION ALL ')})
      CROSS JOIN passages USING (id) CROSS JOIN bodies USING (id) ORDER BY id DESC LIMIT @limit`;
    return this.#rows(shard, query, { model, limit });
  }

  async putVectors(shard: string, model: string, vectors: readonly PassageVector[]): Promise<void> {
    this.#files.use(shard, (file) => {
      for (const { id, hash, vector } of vectors) {
        if (!file.sql('UPDATE passages SET model = ? WHERE id = ? AND hash = ?').run(model, id, hash).changes) continue;
        if (vector) file.sql('INSERT OR REPLACE INTO vectors (id, vector) VALUES (?, ?)').run(id, bytesOf(vector));
        else file.sql('DELETE FROM vectors WHERE id = ?').run(id);
      }
    });
  }

  async nearest(shard: string, model: string, vector: Float32Array, filter: Filter, limit: number): Promise<Scored[]> {
    const stepEnd = `SELECT min(slot) + ${VECTORS_PER_STEP - 1} FROM vectors WHERE slot > ?`;
    // A vector that scores below the best so far is passed over before its passage is looked up. So the
    // model is not known yet, and another model's vector may have another size.
    const query = `
      SELECT id, CASE length(vector) WHEN length(@vector) THEN 1 - vec_distance_cosine(vector, @vector) END AS score
      FROM vectors CROSS JOIN passages USING (id)
      WHERE slot > @after AND slot <= @last AND score >= @floor AND model = @model AND ${PASSES_FILTER}
      ORDER BY score DESC, id DESC LIMIT @limit`;
    const parameters = { ...parametersOf(filter), model, limit, vector: bytesOf(vector) };
    let found: Scored[] = [];
    for (let after = 0; ; await nextTurn()) {
      const floor = found[limit - 1]?.score ?? -Infinity;
      const step = this.#files.use(shard, (file) => {
        const last = file.sql<number | null>(stepEnd).pluck().get(after);
        if (!last) return undefined;
        file.needVectorFunctions();
        return { last, rows: file.sql<Scored>(query).all({ ...parameters, after, last, floor }) };
      });
      if (!step) return found;
      found = [...found, ...step.rows].sort((a, b) => b.score - a.score || b.id - a.id).slice(0, limit);
      after = step.last;
    }
  }

  async close(): Promise<void> {
    this.#files.close();
  }

  #rows<Row>(shard: string, query: string, parameters: unknown): Row[] {
    return this.#files.use(shard, (file) => file.sql<Row>(query).all(parameters)) ?? [];
  }
}
