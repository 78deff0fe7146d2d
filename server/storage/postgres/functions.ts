import { NOW } from './clock.js';
import { entriesOf, HEAD } from './rows.js';

/**
 * The two statements of every commit. A function keeps its plans from call to call, even behind a pooler.
 * A plan made while the tables were empty would scan them, hence the setting.
 */
const OPTIONS = 'LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan SET jit = off';

/** Part of the first migration. Changing one takes a migration that replaces it. */
export const FUNCTIONS = `
  -- Nodes of every release call this one, so no migration may drop it.
  CREATE FUNCTION coslate.expect_format(known integer) RETURNS boolean LANGUAGE plpgsql AS $$
  DECLARE stored integer := (SELECT version FROM coslate.format);
  BEGIN
    IF stored > known THEN
      RAISE 'the database now has format %, and this release reads up to %. Upgrade Coslate', stored, known;
    END IF;
    RETURN true;
  END $$;

  -- A workspace's commits from a known one on, with the entries of the later ones, unless there are too many.
  CREATE FUNCTION coslate.news(integer, known bigint, most integer) RETURNS TABLE (
    revision bigint, id text, "time" bigint, operation text, streams jsonb, erases jsonb,
    stream text, checksum bigint, bytes bytea, head bigint, now float8, expiries json
  ) STABLE ${OPTIONS} AS $$
  #variable_conflict use_column
  BEGIN RETURN QUERY
    SELECT c.revision, c.id, c.time, c.operation, c.streams, c.erases, e.stream, e.checksum, e.bytes,
      head.revision, ${NOW}, CASE WHEN c.revision = known THEN w.expiries END
    FROM coslate.workspaces w CROSS JOIN ${HEAD} LEFT JOIN LATERAL (
      SELECT * FROM coslate.commits
      WHERE workspace = w.id AND revision BETWEEN known AND head.revision AND head.revision <= known + most OFFSET 0
    ) c ON true ${entriesOf('c.revision > known')} WHERE w.id = $1 ORDER BY c.revision;
  END $$;

  -- Each entry names its stretch of the bytes.
  CREATE FUNCTION coslate.insert_rows(integer, commits json, entries json, bytes bytea, receipts json) RETURNS void
  ${OPTIONS} AS $$
  BEGIN
    INSERT INTO coslate.commits SELECT $1, * FROM json_to_recordset($2)
      AS (revision bigint, id text, time bigint, operation text, streams jsonb, erases jsonb);
    INSERT INTO coslate.entries SELECT $1, stream, revision, coalesce(
          lag(revision) OVER (PARTITION BY stream ORDER BY revision),
          (SELECT s.last FROM coslate.streams s WHERE s.workspace = $1 AND s.stream = added.stream), 0),
        checksum, substring($4 FROM at + 1 FOR length)
      FROM json_to_recordset($3) AS added (stream text, revision bigint, checksum bigint, at integer, length integer);
    INSERT INTO coslate.streams SELECT $1, stream, min(revision), max(revision)
      FROM json_to_recordset($3) AS (stream text, revision bigint) GROUP BY stream
      ON CONFLICT (workspace, stream) DO UPDATE SET last = excluded.last;
    INSERT INTO coslate.receipts SELECT $1, * FROM json_to_recordset($5)
      AS (caller text, id text, "inputHash" text, streams jsonb, time bigint, answer text);
  END $$;`;

/** Part of the second migration. It shares a statement with `insert_rows`. */
export const ANNOUNCE = `
  CREATE FUNCTION coslate.announce(text, text, events json, alarm bigint) RETURNS void ${OPTIONS} AS $$
  BEGIN
    INSERT INTO coslate.outbox (epoch, stream, time, facts, subject) SELECT $1, * FROM json_to_recordset(events)
      AS (stream text, time bigint, facts text, subject text);
    IF alarm IS NOT NULL THEN
      INSERT INTO coslate.alarms VALUES ($1, $2, alarm) ON CONFLICT (epoch) DO UPDATE SET at = alarm;
    END IF;
  END $$;`;
