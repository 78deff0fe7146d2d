import type { Replica } from '../../client/replica.js';
import { ADMIN } from '../../shared/base/names.js';
import type { Section } from '../../shared/features/article/section.js';
import type { Agent } from './agent.js';
import { ArticleChecks } from './article-checks.js';
import { blocksOf, isSentence, lineOf, wordsIn } from './sentences.js';
import type { Scenario } from './simulate.js';
import { NAMES, type World } from './world.js';

const TITLES = ['Tides', 'Boats'];
/** This member is a commenter for part of a run. */
const CRITIC = 'cy';

/** The members write, annotate, approve and erase an article. */
export function articleScenario(world: World): Scenario {
  const { random, trace } = world;
  const checks = new ArticleChecks(world);
  const { sentences } = checks;
  /** The sentences that a member has reworded, or accepted a new wording of, each as `<member> <word>`. */
  const retyped = new Set<string>();
  world.observer = checks;

  const anyIndex = (blocks: readonly string[], test = isSentence): number | undefined => {
    const indexes = blocks.flatMap((block, index) => (test(block) ? index : []));
    return indexes.length > 0 ? random.pick(indexes) : undefined;
  };

  function anySentence({ draft }: Section): { from: number; to: number; text: string } | undefined {
    const blocks = blocksOf(draft.get());
    const index = anyIndex(blocks);
    if (index === undefined) return undefined;
    const [from, text = ''] = [blocks.slice(0, index).join('..').length + (index > 0 ? 2 : 0), blocks[index]];
    return { from, to: from + text.length, text };
  }

  /** Each rewrite also adds a sentence, by which its commit is known. */
  async function rewrite(agent: Agent, { draft }: Section, change: (blocks: string[]) => void): Promise<void> {
    const sentence = sentences.make(agent.name);
    const { conflicts } = await draft.rewrite(async (read) => {
      const blocks = blocksOf(read);
      change(blocks);
      const index = anyIndex(blocks);
      if (index === undefined) return read;
      blocks.splice(index + 1, 0, lineOf(sentence));
      const proposed = blocks.join('\n\n');
      sentence.rewrite = { read, proposed };
      await agent.process.sleep(random.below(60));
      return proposed;
    });
    if (conflicts.length > 0) trace.note('conflict of a rewrite');
    if (sentence.rewrite && !sentence.revision && !wordsIn(conflicts).includes(sentence.word))
      trace.broke('no silent loss', `The rewrite ${sentence.word} is neither stored nor a conflict.`);
  }

  function cut(section: Section): void {
    const found = anySentence(section);
    if (found) section.draft.splice(found.from, found.text.length + 2);
  }

  async function approve(agent: Agent, section: Section): Promise<void> {
    if (section.can('submit')) await section.send('submit');
    const text = section.draft.get();
    checks.read.push({ by: agent.name, text });
    await agent.process.sleep(random.below(40));
    await section.approve(text);
  }

  async function settle(_agent: Agent, { suggestions }: Section): Promise<void> {
    const open = suggestions.get();
    if (open.length === 0) return;
    const one = random.pick(open);
    const chosen = one.group && random.chance(0.5) ? open.filter(({ group }) => group === one.group) : [one];
    const ids = chosen.map(({ id }) => id);
    if (random.chance(0.3)) return suggestions.dismiss(ids);
    // Whoever accepts never becomes an author.
    for (const { author, proposed, passage } of chosen)
      for (const word of wordsIn([proposed, passage])) retyped.add(`${author} ${word}`);
    await suggestions.accept(ids);
    trace.note(one.conflict ? 'accepted a suggestion' : 'accepted a suggestion made on purpose');
  }

  /** Proposes a new verb for one sentence, and a new sentence after another. */
  async function suggest(agent: Agent, section: Section, me: Replica): Promise<void> {
    const sentence = sentences.make(agent.name);
    const { ids } = await section.suggest(
      async (read) => {
        const blocks = blocksOf(read);
        const [reworded, followed] = [anyIndex(blocks), anyIndex(blocks)];
        if (reworded === undefined || followed === undefined) return read;
        blocks[reworded] = blocks[reworded]?.replace(/ \w+/, ` ebbs${random.below(99)}`) ?? '';
        blocks.splice(followed + 1, 0, lineOf(sentence));
        await agent.process.sleep(random.below(60));
        return blocks.join('\n\n');
      },
      { note: 'Clearer.' },
    );
    if (ids.length > 0 && me.member.role === 'commenter') trace.note('a commenter suggested');
  }

  const onSection: Record<string, (agent: Agent, section: Section, me: Replica) => unknown> = {
    'type a sentence'({ name }, section) {
      const found = anySentence(section);
      if (found) section.draft.splice(found.to, 0, `\n\n${lineOf(sentences.make(name))}`);
    },
    'delete a sentence': (_agent, section) => cut(section),
    comment(_agent, section) {
      const found = anySentence(section);
      if (found) section.feedback.add('Why?', { from: found.from, to: found.to });
    },
    'resolve a comment'(_agent, { feedback }) {
      for (const { id } of feedback.unresolved().slice(0, 1)) feedback.resolve(id);
    },
    'rewrite without a sentence': (agent, section) =>
      rewrite(agent, section, (blocks) => blocks.splice(anyIndex(blocks) ?? blocks.length, 1)),
    'move a sentence': (agent, section) =>
      rewrite(agent, section, (blocks) => {
        const index = anyIndex(blocks) ?? 0;
        let to = index;
        while (isSentence(blocks[to + 1] ?? '')) to++;
        blocks.splice(to, 0, ...blocks.splice(index, 1));
      }),
    'swap the headings': (agent, section) =>
      rewrite(agent, section, (blocks) => {
        const [first = 0, second] = blocks.flatMap((block, index) => (block.startsWith('### ') ? index : []));
        if (second !== undefined) {
          const moved = blocks.splice(first, second - first);
          blocks.splice(blocks.at(-1) === '' ? -1 : blocks.length, 0, ...moved);
        }
      }),
    // The member changes the same words while its rewrite is under way, which leaves a suggestion.
    async clash(agent, section) {
      const found = anySentence(section);
      await rewrite(agent, section, (blocks) => {
        if (!found) return;
        const reworded = (verb: string) => found.text.replace(/ \w+/, ` ${verb}${random.below(99)}`);
        blocks[blocks.indexOf(found.text)] = reworded('falls');
        const [word = '', verb = ''] = found.text.split(' ');
        retyped.add(`${agent.name} ${word}`);
        section.draft.splice(found.from + word.length + 1, verb.length, `turns${random.below(99)}`);
      });
      if (random.chance(0.3)) await settle(agent, section);
    },
    suggest,
    'suggest removing a sentence'(_agent, section) {
      const found = anySentence(section);
      if (found) section.suggestions.add({ from: found.from, to: found.to }, '');
    },
    'settle a suggestion': settle,
    approve,
    'send a section on': (_agent, section) => section.send(section.can('reopen') ? 'reopen' : 'submit'),
    'remove a section': (_agent, section) => random.chance(0.2) && section.remove(),
    async erase(_agent, section, me) {
      cut(section);
      await me.purge('shared');
    },
    'read a section': (_agent, { id }, me) => me.call('section.get', { section: id }),
  };

  const somePast = (me: Replica) => Math.max(setUp.length + 2, me.revision - random.below(10));
  const paragraphs = () => [1, 2, 3].map(() => lineOf(sentences.make(ADMIN)));
  const draft = () => ['Start.', '### High', ...paragraphs(), '### Low', ...paragraphs(), ''].join('\n\n');
  const setUp: Scenario['setUp'] = [
    ...NAMES.slice(1).map((name) => ['member.setRole', { name, role: 'owner' }] as const),
    ['member.setRole', { name: CRITIC, role: random.pick(['owner', 'commenter'] as const) }],
    ...TITLES.slice(0, 1 + random.below(2)).flatMap((title) => {
      const section = title.toLowerCase();
      const text = draft();
      const events = ['research', 'draft', ...(random.chance(0.5) ? ['submit', 'approve'] : [])];
      checks.read.push({ by: ADMIN, text });
      return [
        ['section.add', { title }],
        ['text.append', { section, text }],
        ...events.map((event) => ['section.send', { section, event, draft: text }] as const),
      ] as const;
    }),
  ];

  const deeds: Scenario['deeds'] = {
    saved: (agent, me) => agent.saved(me),
    'read the article': (_agent, me) => checks.check(me),
    'read the history': (_agent, me) => me.call('history.list', {}),
    'read the past': (_agent, me) => me.call('history.read', { at: somePast(me) }),
    async restore(_agent, me) {
      const point = somePast(me);
      checks.restored(point, (await me.restore(point)).revision);
    },
    'restore a section': (_agent, me) => me.article.restore(random.pick(TITLES).toLowerCase()),
    'change a role': (_agent, me) => me.members.setRole(CRITIC, random.pick(['owner', 'commenter'] as const)),
    revert: (_agent, me) => me.revert(random.pick(NAMES), somePast(me)),
  };
  for (const [name, deed] of Object.entries(onSection))
    deeds[name] = (agent, me) => me.article.sections.length > 0 && deed(agent, random.pick(me.article.sections), me);

  return {
    setUp,
    deeds,
    check(me) {
      checks.check(me);
      checks.checkAuthors(me, retyped);
    },
  };
}
