import { expect, test } from 'vitest';
import { settle, workspaceWith } from '../../support/world.js';

/** The writer rewrites "Boats wait." while the person changes the same words. */
async function clash(personWrites: string) {
  const { writer, human, viewer } = await workspaceWith('writer', 'human', 'viewer');
  writer.article.add('Intro').draft.append('Tides rise daily. Boats wait. Gulls cry.');
  await settle(writer, human);
  const section = human.article.section('intro');
  await writer.article.section('intro').draft.rewrite(async (read) => {
    await section.draft.replace(' Boats wait.', personWrites);
    return read.replace('wait', 'leave');
  });
  await settle(writer, human, viewer);
  return { writer, human, viewer, section, id: section.suggestions.get()[0]?.id ?? '' };
}

test("a rewrite's conflict stays on the section, follows edits, and lands once when two accept it", async () => {
  const { writer, human, section, id } = await clash(' Boats rest.');
  section.draft.splice(section.draft.get().indexOf('rest'), 0, 'all ');
  await settle(human, writer);
  expect(section.suggestions.get()).toMatchObject([
    { author: 'writer', proposed: 'Boats leave.', passage: { text: 'Boats all rest.' } },
  ]);

  await Promise.all([section.suggestions.accept(id), writer.article.section('intro').suggestions.accept(id)]);

  expect(section.draft.get()).toBe('Tides rise daily. Boats leave. Gulls cry.');
  expect(section.suggestions.get()).toEqual([]);
});

test('a suggestion for a deleted sentence goes back where it stood', async () => {
  const { section, id } = await clash('');
  await section.suggestions.accept(id);
  expect(section.draft.get()).toBe('Tides rise daily. Boats leave. Gulls cry.');
});

test('dismissing leaves the draft alone, and a viewer can neither accept nor dismiss', async () => {
  const { viewer, section, id } = await clash(' Boats rest.');
  const watched = viewer.article.section('intro').suggestions;
  await expect(watched.accept(id)).rejects.toMatchObject({ code: 'forbidden' });
  expect(() => watched.dismiss(id)).toThrow(expect.objectContaining({ code: 'forbidden' }));

  section.suggestions.dismiss(id);

  expect([section.draft.get(), section.suggestions.get()]).toEqual(['Tides rise daily. Boats rest. Gulls cry.', []]);
  expect(() => section.suggestions.dismiss(id)).toThrow(/no suggestion/);
});

test('an agent that streams into a draft shows its cursor to the others', async () => {
  const { writer, human } = await workspaceWith('writer', 'human');
  const awareness = human.presence.awareness();
  const writing = () => [...awareness.getStates().values()].filter(({ cursor }) => cursor).map(({ user }) => user.name);
  async function* tokens() {
    yield 'Tides';
    await human.waitFor(() => writing().length > 0);
    yield ` by ${writing()}`;
  }

  expect(await writer.article.add('Intro').draft.stream(tokens())).toBe('Tides by writer');
});

test('typing wakes the listeners of its own section only', async () => {
  const { writer } = await workspaceWith('writer');
  const [intro, outro] = [writer.article.add('Intro'), writer.article.add('Outro')];
  const woken: string[] = [];
  for (const section of [intro, outro]) section.subscribe(({ id }) => woken.push(id));
  writer.article.subscribeToOutline(() => woken.push('outline'));

  intro.draft.append('Tides');
  outro.feedback.add('Empty?');
  writer.article.setTopic('Tides');

  expect(woken).toEqual(['intro', 'outro', 'outline']);
});
