import { CoslateError, type Frozen } from '../index.js';
import { type Agent, count, type Turn } from './agent.js';
import type { SectionPlan } from './skills/index.js';

const ATTEMPTS = 5;

/** No worker stands behind the planner to try again when a stall or a lost connection costs it the step's claim. */
async function makeOutline(agent: Agent, turn: Turn): Promise<Frozen<SectionPlan[]>> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await agent.step('plan', undefined, turn, (options) => agent.skills.plan({ topic: agent.topic }, options));
    } catch (error) {
      if (!(error instanceof CoslateError && error.code === 'claim_lost') || attempt === ATTEMPTS) throw error;
    }
  }
}

/** Takes the article as far as `writing`, from wherever it stands. */
export async function plan(agent: Agent, turn: Turn): Promise<void> {
  const { me } = agent;
  const { article } = me;
  if (article.can('plan')) await article.send('plan', turn);
  if (!article.can('write')) return;
  const outline = await makeOutline(agent, turn);
  // One commit, because research shares passages out among all the sections that it sees.
  me.transact(() => {
    for (const { title, description, queries } of outline) article.add(title, { description, plan: queries });
  });
  const titles = outline.map(({ title }) => title);
  agent.report(undefined, `planned ${count(titles.length, 'section')}: ${titles.join('; ')}`);
  await article.send('write', turn);
}
