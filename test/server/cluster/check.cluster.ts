import { expect, test } from 'vitest';
import { runCli } from '../../support/cli.js';
import { startWorld } from '../../support/world.js';
import { sql } from './services.mjs';

test('check reads Postgres while a node runs, and names a lost row', async () => {
  const world = await startWorld();
  await world.create(['ann']);
  const ann = await world.join('ann');
  ann.shared.counter('n').add(1);
  const revision = await ann.saved();
  await world.admin.loadWorkspace(await world.workspace.snapshot(), { as: 'copy' });
  await sql(world.database, "DELETE FROM coslate.entries WHERE stream = 'shared' AND revision = $1", [revision]);

  const { code, stdout } = await runCli(['check'], { env: { COSLATE_DATABASE: String(world.database) } });
  expect(code).toBe(1);
  expect(stdout).toMatch(/^copy: sound/);
  expect(stdout).toContain(`job: damage in shared: shared at revision ${revision} is missing`);
});
