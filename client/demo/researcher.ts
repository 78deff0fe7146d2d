import { count, type Job, stepKey } from './agent.js';

export const research: Job = {
  states: ['pending_research', 'researching'],
  when: ({ me }) => me.article.status === 'writing',

  async run(agent, section, turn) {
    const { me, topic } = agent;
    if (section.can('research')) await section.send('research', turn);
    await agent.breathe(turn);
    const snippets = await agent.step(stepKey('research', section), turn, (options) => {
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
    await section.send('draft', turn);
    agent.report(
      section,
      files.length > 0 ? `found ${count(snippets.length, 'passage')} in ${files.join(', ')}` : 'found nothing',
    );
  },
};
