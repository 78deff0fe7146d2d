import { expect, test } from 'vitest';
import { cliFor, refusal } from '../../support/cli.js';
import { ADMIN_KEY, WORKSPACE, workspaceWith } from '../../support/world.js';

test('blame names the texts that there are, and revert the approved sections that it changed, as status does', async () => {
  const { world, ann, bob } = await workspaceWith('ann', 'bob');
  const run = cliFor(world.url, ADMIN_KEY);
  await bob.article.importMarkdown('## Intro\n\nTides rise.\n\n## End\n\nBoats wait.\n');
  const since = await ann.refresh();
  ann.article.section('intro').draft.append('Junk.');
  await ann.saved();
  await bob.refresh();
  for (const section of bob.article.sections) {
    await section.send('submit');
    await section.approve(section.draft.get());
  }

  const [blame, revert] = await Promise.all([
    run('blame', WORKSPACE, 'intro'),
    run('revert', WORKSPACE, 'ann', '--since', `${since}`),
  ]);
  expect([blame, revert.stderr]).toEqual([
    refusal(/no text in "intro". There are: .*"article\/intro\/draft"/),
    expect.stringContaining('Reopen them: intro.'),
  ]);
  const { stdout } = await run('status', WORKSPACE);
  expect(stdout).toMatch(/^intro +complete \(changed since approval\) .*\nend +complete +\d/m);
});
