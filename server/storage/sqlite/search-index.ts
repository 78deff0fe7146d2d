import { setImmediate as nextTurn } from 'node:timers/promises';
import type {
  Filter,
  HeldPassage,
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
import { type ShelfFile, ShelfFiles } from './shelf-files.js';

const ITEMS_PER_PAGE = 2000;
/** SQLite runs on the thread that commits, so a scan of vectors stops this often to let other work in. */
const VECTORS_PER_STEP = 1024;

const PASSES_FILTER = `(@kinds IS NULL OR kind IN (SELECT value FROM json_each(@kinds)))
  AND (@tags IS NULL OR NOT EXISTS (SELECT value FROM json_each(@tags) EXCEPT SELECT value FROM json_each(tags)))`;
/** Ranges, since `<>` cannot use the index. A passage that no model has seen has the model ''. */
const OTHER_MODELS = ["model = ''", "model > '' AND model < @model", 'model > @model'];

const parametersOf = ({ kinds, tags }: Filter): Record<keyof Filter, string | null> => ({
  kinds: kinds ? JSON.stringify(kinds) : null,
  tags: tags?.length ? JSON.stringify(tags) : null,
});

const bytesOf = ({ buffer, byteOffset, byteLength }: Float32Array): Buffer =>
  Buffer.from(buffer, byteOffset, byteLength);
const summaryOf = (file: ShelfFile): Summary | undefined => file.sql<Summary>('SELECT * FROM summary').get();

/** Terms in FTS5, and vectors compared by sqlite-vec. */
export class SqliteIndex implements SearchIndex {
  readonly #files: ShelfFiles;

  /** With no folder, the index is kept in memory. */
  constructor(folder?: string) {
    this.#files = new ShelfFiles(folder);
  }

  async shelves(prefix: string): Promise<string[]> {
    return this.#files.list(prefix);
  }

  async drop(shelves: readonly string[]): Promise<void> {
    for (const shelf of shelves) this.#files.drop(shelf);
  }

  async summary(shelf: string): Promise<Summary | undefined> {
    return this.#files.use(shelf, summaryOf);
  }

  async items(shelf: string, after: string): Promise<string[]> {
    const query = `SELECT DISTINCT item FROM passages WHERE item > ? ORDER BY item LIMIT ${ITEMS_PER_PAGE}`;
    return this.#files.use(shelf, (file) => file.sql<string>(query).pluck().all(after)) ?? [];
  }

  async held(shelf: string, items: readonly string[]): Promise<HeldPassage[]> {
    const query = 'SELECT id, item, hash FROM passages WHERE item IN (SELECT value FROM json_each(?))';
    return this.#files.use(shelf, (file) => file.sql<HeldPassage>(query).all(JSON.stringify(items))) ?? [];
  }

  async update(shelf: string, seen: Stamp | undefined, { add, remove, mark }: ShelfChange): Promise<Stamp | undefined> {
    const now = this.#files.use(shelf, summaryOf);
    if (now?.birth !== seen?.birth || now?.updates !== seen?.updates) return undefined;
    const change = (file: ShelfFile): Stamp | undefined => {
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
        const { lastInsertRowid } = file
          .sql('INSERT INTO passages (length, kind, tags, item, hash) VALUES (?, ?, ?, ?, ?)')
          .run(terms.length, passage.kind, JSON.stringify(passage.tags), item, hash);
        const id = BigInt(lastInsertRowid);
        file.sql('INSERT INTO bodies VALUES (?, ?)').run(id, JSON.stringify(passage));
        file.sql('INSERT INTO words (rowid, terms) VALUES (?, ?)').run(id, terms.join(' '));
        total += terms.length;
      }
      return file
        .sql<Stamp>(
          'UPDATE summary SET mark = ?, updates = updates + 1, passages = passages + ?, terms = terms + ? RETURNING birth, updates',
        )
        .get(mark, passages, total);
    };
    return this.#files.use(shelf, change, true);
  }

  async postings(shelf: string, term: string, filter: Filter): Promise<Postings> {
    // One JSON text crosses into JavaScript several times faster than a row for each passage.
    const query = `
      SELECT count(*) AS passages,
        json_group_array(json_array(id, frequency, length)) FILTER (WHERE ${PASSES_FILTER}) AS matches
      FROM (SELECT doc, count(*) AS frequency FROM occurrences WHERE term = @term GROUP BY doc)
      CROSS JOIN passages ON id = doc`;
    const row = this.#files.use(shelf, (file) =>
      file.sql<{ passages: number; matches: string }>(query).get({ term, ...parametersOf(filter) }),
    );
    return { passages: row?.passages ?? 0, matches: JSON.parse(row?.matches ?? '[]') };
  }

  async read(shelf: string, ids: readonly number[]): Promise<Map<number, Passage>> {
    const query = 'SELECT id, json FROM bodies WHERE id IN (SELECT value FROM json_each(?))';
    const rows = this.#files.use(shelf, (file) =>
      file.sql<{ id: number; json: string }>(query).all(JSON.stringify(ids)),
    );
    return new Map(rows?.map(({ id, json }) => [id, JSON.parse(json)]));
  }

  async countUnembedded(shelf: string, model: string): Promise<number> {
    const query = `SELECT ${OTHER_MODELS.map((range) => `(SELECT count(*) FROM passages WHERE ${range})`).join(' + ')}`;
    return this.#files.use(shelf, (file) => file.sql<number>(query).pluck().get({ model })) ?? 0;
  }

  async unembedded(shelf: string, model: string, limit: number): Promise<PassageText[]> {
    // Each range is read in the index's own order, so a batch costs the same however many passages wait.
    const ends = OTHER_MODELS.map(
      (range) => `SELECT * FROM (SELECT id FROM passages WHERE ${range} ORDER BY model DESC, id DESC LIMIT @limit)`,
    );
    const query = `
      SELECT id, hash, json ->> 'text' AS text FROM (${ends.join(' UNION ALL ')})
      CROSS JOIN passages USING (id) CROSS JOIN bodies USING (id) ORDER BY id DESC LIMIT @limit`;
    return this.#files.use(shelf, (file) => file.sql<PassageText>(query).all({ model, limit })) ?? [];
  }

  async putVectors(shelf: string, model: string, vectors: readonly PassageVector[]): Promise<void> {
    this.#files.use(shelf, (file) => {
      for (const { id, hash, vector } of vectors) {
        if (!file.sql('UPDATE passages SET model = ? WHERE id = ? AND hash = ?').run(model, id, hash).changes) continue;
        if (vector) file.sql('INSERT OR REPLACE INTO vectors (id, vector) VALUES (?, ?)').run(id, bytesOf(vector));
        else file.sql('DELETE FROM vectors WHERE id = ?').run(id);
      }
    });
  }

  async nearest(shelf: string, model: string, vector: Float32Array, filter: Filter, limit: number): Promise<Scored[]> {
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
      const step = this.#files.use(shelf, (file) => {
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
}
