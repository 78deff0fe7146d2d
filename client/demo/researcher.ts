import { count, type Job, stepKey } from './agent.js';
import { briefWriters } from './mail.js';
import { words } from './skills/words.js';

const THIN_WORDS = 100;

export const research: Job = {
  states: ['pending_research', 'researching'],
  activity: 'Researching',
  when: ({ me }) => me.article.status === 'writing',

  async run(agent, section, turn) {
    const { me, topic } = agent;
    if (section.can('research')) await section.send('research', turn);
    await agent.pauseBetweenSteps(turn);
    const snippets = await agent.step(stepKey('research', section), section, turn, (options) => {
      const outline = me.article.sections.map(({ title, description, plan }) => ({
        title,
        description,
        // A person's section comes with no plan, so what they wrote about it is the query.
        queries: plan.length > 0 ? [...plan] : [description],
      }));
      return agent.skills.research({ topic, outline, title: section.title }, options);
    });
    me.transact(() => {
      for (const snippet of snippets) section.addSnippet(snippet);
    });
    const files = [...new Set(snippets.map(({ source }) => source.replace(/#[^#]*$/, '')))];
    const size = words(snippets.map(({ content }) => content).join(' ')).length;
    if (size > 0 && size < THIN_WORDS) {
      const warning = `The sources have only ${size} words for "${section.title}". Write less than usual, and do not pad it.`;
      await briefWriters(agent, section, warning, turn);
    }
    await section.send('draft', turn);
    const found = files.length > 0 ? `${count(snippets.length, 'passage')} in ${files.join(', ')}` : 'nothing';
    agent.report(section, `found ${found}`);
  },
};
