import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { connectMemory } from '../../client/index.js';
import { serveCli } from '../support/cli.js';
import { ADMIN_KEY, scratchFolder } from '../support/world.js';

/** The server finds the model's runtime in the folder that it is started in. */
const cwd = fileURLToPath(new URL('.', import.meta.url));

/** Each query shares no telling word with its note. */
const PARAPHRASES = {
  'Prefers oat milk in her coffee': 'what does she drink?',
  'Allergic to peanuts and shellfish': 'foods that are dangerous for this person',
  'Has a golden retriever called Biscuit': 'does she own a dog?',
  'Flies to Lisbon on the third of May': 'upcoming travel plans',
  'Works as a nurse on night shifts': 'what is her profession?',
  'Plays the cello in an orchestra': 'musical hobbies',
  'The mortgage payment is due each month': 'home loan bills',
  'Her daughter starts kindergarten in September': 'when does the child begin school?',
};

async function serve(data: string, ...flags: string[]) {
  const server = await serveCli(['--data', data, ...flags], { cwd, env: { COSLATE_ADMIN_KEY: ADMIN_KEY } });
  const me = await connectMemory({
    url: server.url,
    adminKey: ADMIN_KEY,
    user: 'ann@example.com',
    member: 'assistant',
  });
  onTestFinished(() => me.close({ timeoutMs: 50 }).catch(() => {}));
  const firstFound = async () => {
    const found: (string | undefined)[] = [];
    for (const query of Object.values(PARAPHRASES)) found.push((await me.recall(query, { limit: 1 }))[0]?.text);
    return found;
  };
  return { server, me, firstFound };
}

test('MiniLM finds notes by paraphrase, from the hub and from a folder', async () => {
  const data = scratchFolder();
  const notes = Object.keys(PARAPHRASES);
  const plain = await serve(data);
  for (const note of notes) plain.me.private.remember(note);
  expect(await plain.firstFound()).toEqual(notes.map(() => undefined));
  await plain.server.stop();

  for (const model of [[], [join(data, 'models/Xenova/all-MiniLM-L6-v2')]]) {
    const { server, me, firstFound } = await serve(data, '--embeddings', ...model, '--embeddings-timeout', '1m');
    const [outcome] = await server.printed(/vectors are up to date|^.*out of order.*$/m, 'stderr');
    expect(outcome).toBe('vectors are up to date');
    expect(await firstFound()).toEqual(notes);

    const id = me.private.remember('Drives an old Volvo estate');
    const found = await me.recall('which car?', { limit: 1 });
    expect(found).toMatchObject([{ id, match: 'meaning' }]);
    expect([found.mode, found.warning]).toEqual(['hybrid', undefined]);
    me.private.forget(id);
    await me.close();
    expect((await server.stop()).code).toBe(0);
  }
});
