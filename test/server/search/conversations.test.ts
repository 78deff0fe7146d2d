import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { ChatMessage, SearchHit } from '../../../client/index.js';
import { mcpAs } from '../../support/mcp.js';
import { startMockEmbeddings } from '../../support/mock-embeddings.js';
import { startWorld, workspaceWith } from '../../support/world.js';

const texts = (hits: readonly SearchHit[]) => hits.map(({ text }) => text);
const turns = (...contents: string[]): ChatMessage[] =>
  contents.map((content, at) => ({ role: at % 2 ? 'assistant' : 'user', content }));
const chatter = (count: number) =>
  Array.from({ length: count }, (_, at) => `Remark ${at} on the weather in town ${at}.`);
const ALLERGY = 'I am allergic to peanuts.';

test('an allergy named in turn 1 of 1,000 is found by search, the tools and the prompt', async () => {
  const { ann, world } = await workspaceWith('ann');
  const query = 'What am I allergic to?';
  ann.conversation().append(...turns(ALLERGY, ...chatter(997), query));

  expect((await ann.search('peanuts'))[0]).toMatchObject({
    ...{ kind: 'turn', text: ALLERGY, thread: 'main', position: 0, role: 'user' },
    ...{ partition: 'private/ann', author: 'ann' },
  });
  expect(await ann.recall('peanuts')).toEqual([]);
  expect((await ann.recall('peanuts', { kinds: ['turn'] }))[0]?.text).toBe(ALLERGY);
  expect((await ann.context({ maxTokens: 1000 })).text).not.toContain('peanuts');
  const { use } = await mcpAs(world, 'ann');
  expect((await use('recall', { query })).results).toContainEqual(
    expect.objectContaining({ text: ALLERGY, role: 'user' }),
  );
  for (const prompt of [
    (await ann.context({ query, maxTokens: 1000 })).text,
    (await use('get_context', { query })).context,
  ]) {
    expect(prompt).toContain(ALLERGY);
    // What the conversation shows is not recalled as well.
    expect(prompt.split(query)).toHaveLength(2);
  }
});

test("an answer is found by its question's words, but not across threads, and a hit has only its own text", async () => {
  const { ann } = await workspaceWith('ann');
  ann.conversation('a').append(...turns(...chatter(6), 'Which instrument do you play?', 'The cello, since school.'));
  ann.conversation('b').append(...turns(...chatter(7), 'Nothing to do with it.'));
  const found = texts(await ann.search('instrument'));
  expect(found.slice(0, 2).sort()).toEqual(['The cello, since school.', 'Which instrument do you play?']);
  expect(found).not.toContain('Nothing to do with it.');
});

test('a speaker is found by name, and a long turn by the passage that matches', async () => {
  const { ann } = await workspaceWith('ann');
  const long = `${chatter(100).join(' ')} The code is swordfish.`;
  ann.conversation().append({ role: 'user', name: 'Imke', content: [{ type: 'text', text: long }] });
  expect((await ann.search('imke'))[0]).toMatchObject({ speaker: 'Imke' });
  const [hit, ...rest] = await ann.search('swordfish');
  expect([hit?.excerpt, long.slice(hit?.start, hit?.end), rest]).toEqual([true, hit?.text, []]);
});

test("nobody finds another's turns, and a prompt for one thread recalls no other's", async () => {
  const { ann, owner } = await workspaceWith('ann', 'owner');
  owner.shared.remember('Peanuts are legumes');
  const before = await owner.search('peanuts');
  ann.conversation('patient').append(...turns(ALLERGY));
  ann.shared.list('context/conversation/main').push({ role: 'user', content: 'Forged peanuts' });
  expect(await ann.search('peanuts')).toHaveLength(2);

  expect(await owner.search('peanuts')).toEqual(before);
  expect((await ann.context({ query: 'peanuts' })).text).toContain(ALLERGY);
  const other = await ann.context({ query: 'peanuts', thread: 'other' });
  expect([other.text.includes(ALLERGY), other.text.includes('legumes')]).toEqual([false, true]);
});

test('appending a turn, or replacing the thread with a longer one, embeds only what is new', async () => {
  const mock = await startMockEmbeddings();
  const world = await startWorld({
    embeddings: { url: mock.url, model: mock.model, apiKey: mock.apiKey, timeoutMs: 30_000 },
  });
  await world.create(['ann']);
  const ann = await world.join('ann');
  ann.conversation().append(...turns(...chatter(40)));
  await ann.search('pet');
  mock.embedded.length = 0;

  ann.conversation().append(...turns('I have a retriever.'));
  expect((await ann.search('pet'))[0]).toMatchObject({ text: 'I have a retriever.', match: 'meaning' });
  await ann.call('conversation.replace', { messages: turns(...chatter(40), 'I have a retriever.', 'Good.') });
  await ann.search('pet');
  expect(mock.embedded.filter((text) => text !== 'pet')).toEqual(['I have a retriever.', 'Good.']);
});

test('the index follows appends from two replicas, clearing, resets and restarts', async () => {
  const { ann, world } = await workspaceWith('ann');
  const twin = await world.join('ann');
  const steps = fc.constantFrom('append', 'append', 'race', 'clear', 'shorten', 'reset', 'restart', 'search', 'search');
  let count = 0;
  const next = () => turns(`tide word${count++}`);
  for (const step of [...fc.sample(steps, { seed: 19, numRuns: 60 }), 'search']) {
    const chat = ann.conversation();
    if (step === 'append' || step === 'race') chat.append(...next(), ...next());
    if (step === 'race') twin.conversation().append(...next());
    if (step === 'clear') chat.clear();
    if (step === 'shorten')
      await ann.call('conversation.replace', {
        messages: turns(
          ...chat
            .get()
            .slice(1)
            .map(({ content }) => `${content}`),
        ),
      });
    if (step === 'reset') await ann.call('context.reset', {});
    if (step === 'restart') await world.restart();
    await twin.refresh();
    await ann.refresh();
    if (step !== 'search') continue;
    const found = (await ann.search('tide', { limit: 500 })).toSorted(
      (a, b) => Number(a.position) - Number(b.position),
    );
    expect(texts(found)).toEqual(
      ann
        .conversation()
        .get()
        .map(({ content }) => content),
    );
  }
});

test('"allergies" finds "allergic" in a conversation, after what has the word itself', async () => {
  const { ann } = await workspaceWith('ann');
  const query = 'Do I have any allergies?';
  ann.conversation().append(...turns(ALLERGY, ...chatter(200), query));
  ann.private.remember('Allergic to cats');

  const found = await ann.search(query);
  expect(found[0]?.text).toBe(query);
  expect(texts(found)).toEqual(expect.arrayContaining([ALLERGY, 'Allergic to cats']));
  expect(found.toSorted((a, b) => b.score - a.score)).toEqual([...found]);
  expect((await ann.context({ query, maxTokens: 1000 })).text).toContain(ALLERGY);
  expect(await ann.recall(query)).toEqual([]);
});

test('a turn at the edge of the window is shown or recalled, whatever the budget', async () => {
  const { ann } = await workspaceWith('ann');
  const aside = (at: number) =>
    `Peanuts came up in ${chatter(at + 6)
      .slice(at)
      .join(' ')}`;
  ann.conversation('older').append(...turns(...Array.from({ length: 12 }, (_, at) => aside(at * 10))));
  ann.conversation().append(...turns(ALLERGY, ...chatter(12)));
  const countTokens = (text: string) => Math.ceil(text.length / 4);
  for (let maxTokens = 500; maxTokens < 1400; maxTokens += 30)
    expect((await ann.context({ query: 'allergic peanuts', maxTokens, countTokens })).text).toContain(ALLERGY);
});

test('however many turns match a query, the prompt still has the notes and the older turns that do', async () => {
  const { ann } = await workspaceWith('ann');
  const query = 'Which dinner shall I cook tonight?';
  ann.private.remember('No peanuts at dinner');
  const plans = Array.from({ length: 30 }, (_, at) => `Cook dinner ${at} tonight, with sauce${at} and side${at}.`);
  ann.conversation().append(...turns('I never cook pork.', ...chatter(300), ...plans, query));
  const { text } = await ann.context({ query, maxTokens: 2000 });
  expect([text.includes('No peanuts at dinner'), text.includes('I never cook pork.')]).toEqual([true, true]);
});

test('turns that a summary has replaced are still found and recalled', async () => {
  const { ann } = await workspaceWith('ann');
  ann.conversation().append(...turns(ALLERGY, ...chatter(60)));
  await ann.search('peanuts');
  await ann.conversation().compact(async () => 'They spoke of the weather.');
  expect((await ann.context()).text).not.toContain(ALLERGY);
  expect((await ann.search('peanuts'))[0]).toMatchObject({ text: ALLERGY, position: 0 });
  expect((await ann.context({ query: 'peanuts' })).text).toContain(ALLERGY);
});
