// LangGraph's own suite for checkpointers.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { CoslateSaver } from '../../../../client/adapters/langgraph/index.js';
import { createServer } from '../../../../server/server.js';
import { POSTGRES, REDIS } from '../../../support/postgres.js';
import { ADMIN_KEY } from '../../../support/world.js';
import { dropDatabase, newDatabase } from '../../cluster/services.mjs';

Object.assign(globalThis, { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it });
const { deltaChannelHistoryTests, validate } = await import('@langchain/langgraph-checkpoint-validation');

let server: Awaited<ReturnType<typeof createServer>>;
let made = 0;

beforeAll(async () => {
  const data = mkdtempSync(join(tmpdir(), 'coslate-'));
  const database = POSTGRES && (await newDatabase(POSTGRES));
  server = await createServer({ ...(database ? { database, redis: REDIS } : { data }), port: 0, adminKey: ADMIN_KEY });
  return async () => {
    await server.close();
    if (database) await dropDatabase(POSTGRES, database);
    rmSync(data, { recursive: true });
  };
});

const initializer = {
  checkpointerName: 'CoslateSaver',
  createCheckpointer: () => new CoslateSaver({ url: server.url, adminKey: ADMIN_KEY, workspace: `suite-${made++}` }),
};
validate(initializer);
deltaChannelHistoryTests(initializer);
