import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { CoslateError, Replica } from '../../../client/index.js';
import { storageOf } from '../../support/storage.js';
import { settle, startWorld } from '../../support/world.js';

const KINDS = {
  document: {
    text: (me: Replica) => me.shared.document('plan.md'),
    remove: (me: Replica) => me.shared.document('plan.md').delete(),
    undo: (me: Replica) => me.call('document.undelete', { path: 'plan.md' }),
  },
  section: {
    text: (me: Replica) => me.article.section('intro').draft,
    remove: (me: Replica) => me.call('section.remove', { section: 'intro' }),
    undo: (me: Replica) => me.article.restore('intro'),
  },
};

function errorsOf(me: Replica) {
  const errors: CoslateError[] = [];
  me.on('error', (error) => errors.push(error));
  return errors;
}

async function team() {
  const world = await startWorld();
  await world.create(['owner', 'ann']);
  const owner = await world.join('owner');
  owner.article.add('Intro');
  for (const { text } of Object.values(KINDS)) text(owner).append('Tides rise.');
  await owner.saved();
  return { world, owner };
}

describe.each(Object.entries(KINDS))('words written into a %s that was deleted meanwhile', (_kind, kind) => {
  const notice = (text: string) => [{ code: 'not_found', details: { text }, unsaved: [{ content: text }] }];

  test('are told to their writer once, and come back with it', async () => {
    const { world, owner } = await team();
    const { replica: ann, offline, online } = await world.joinThroughRelay('ann');
    const [errors, others] = [errorsOf(ann), errorsOf(owner)];
    kind.text(ann).append(' Seen.');
    await settle(ann, owner);
    await offline();
    kind.text(ann).append(' Boats');
    const typed = ann.shared.doc.getText(`text:${kind.text(ann).name}`);
    for (const key of ' wait.') typed.insert(typed.length, key);
    await kind.remove(owner);
    await online();
    await settle(ann, owner);

    expect([errors, others]).toMatchObject([notice(' Boats wait.'), []]);
    expect(errors[0]?.message).toContain('Boats wait.');
    await kind.undo(owner);
    expect(kind.text(owner).get()).toBe('Tides rise. Seen. Boats wait.');
    expect(
      kind
        .text(owner)
        .blame()
        .map(({ author }) => author),
    ).toEqual(['owner', 'ann']);
  });

  test('are told after a reload, even to a listener that comes late', async () => {
    const { world, owner } = await team();
    const storage = storageOf(new Map());
    const { replica, offline } = await world.joinThroughRelay('ann', { storage });
    errorsOf(replica);
    await offline();
    kind.text(replica).append(' Boats wait.');
    await replica.close({ timeoutMs: 1 }).catch(() => {});
    await kind.remove(owner);

    const again = await world.join('ann', { storage });
    const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => printed.mockRestore());
    await again.saved();
    expect(printed).toHaveBeenCalledWith(expect.stringContaining('Boats wait.'));
    const errors = errorsOf(again);
    await again.refresh();
    expect(errors).toMatchObject(notice(' Boats wait.'));
  });
});

test('saved words are told too when a removal that had not seen them arrives later', async () => {
  const { world, owner } = await team();
  const { replica: ann, offline, online } = await world.joinThroughRelay('ann');
  const errors = errorsOf(owner);
  await offline();
  ann.article.section('intro').remove();
  owner.article.section('intro').draft.append(' Boats wait.');
  await owner.saved();
  await online();
  await settle(ann, owner);
  expect(errors).toMatchObject([{ details: { text: ' Boats wait.' } }]);
});

describe('restoring a section', () => {
  test('brings back its place, status, research, comments and suggestions, and nothing else', async () => {
    const { owner } = await team();
    const intro = owner.article.section('intro');
    owner.article.add('Boats').draft.append('Boats wait.');
    intro.setDescription('Why');
    intro.addSnippet({ source: 'almanac', content: 'Twice a day.' });
    intro.feedback.resolve(intro.feedback.add('How often?', 'rise'));
    await intro.send('research');
    const made = await intro.suggest((read) => read.replace('rise', 'turn'), { note: 'Exact.' });
    const before = intro.toJSON();
    owner.transact(() => {
      for (const section of owner.article.sections) section.remove();
    });
    owner.article.add('Gulls');

    expect((await owner.article.restore('intro')).toJSON()).toEqual(before);
    expect(owner.article.sections.map(({ id }) => id).sort()).toEqual(['gulls', 'intro']);
    await intro.suggestions.accept(made);
    intro.remove();
    expect((await owner.article.restore('intro')).draft.get()).toBe('Tides turn.');
  });

  test('says why it cannot', async () => {
    const { owner } = await team();
    await expect(owner.article.restore('intro')).rejects.toMatchObject({ code: 'already_exists' });
    await expect(owner.article.restore('other')).rejects.toMatchObject({ code: 'not_found' });
    owner.article.section('intro').remove();
    await owner.purge('shared');
    await expect(owner.article.restore('intro')).rejects.toThrow(/purged/);
  });
});
