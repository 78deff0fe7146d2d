import { type Agent, count, type Turn } from './agent.js';

/** Takes the article as far as `writing`, from wherever it stands. */
export async function plan(agent: Agent, turn: Turn): Promise<void> {
  const { me, topic } = agent;
  const { article } = me;
  if (article.can('plan')) await article.send('plan', turn);
  if (!article.can('write')) return;
  const outline = await agent.step('plan', undefined, turn, (options) => agent.skills.plan({ topic }, options));
  // One commit, because research shares passages out among all the sections that it sees.
  me.transact(() => {
    for (const { title, description, queries } of outline) article.add(title, { description, plan: queries });
  });
  agent.report(
    undefined,
    `planned ${count(outline.length, 'section')}: ${outline.map(({ title }) => title).join('; ')}`,
  );
  await article.send('write', turn);
}
