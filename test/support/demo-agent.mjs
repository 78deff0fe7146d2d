// One agent of the demo as a process of its own. It appends each use of a skill to a file, before the skill runs.
import { appendFileSync } from 'node:fs';
import { ruleBasedSkills, runAgent } from '../../dist/client/demo/index.js';
import { connect } from '../../dist/client/index.js';

const { url, workspace, token, sources, log } = JSON.parse(process.env.DEMO_AGENT);
const me = await connect({ url, workspace, token, timeoutMs: 60_000 });
const rules = ruleBasedSkills(sources);
const skills = { ...rules };
for (const skill of ['plan', 'research', 'draft', 'review', 'revise']) {
  skills[skill] = (task, options) => {
    const section = me.article.sections.find(({ title }) => title === task.title);
    const step = section ? `${skill}/${section.id}/${section.transitions.length}` : skill;
    appendFileSync(log, `${step}\n`);
    process.send(step);
    return rules[skill](task, options);
  };
}
process.on('disconnect', () => process.exit());
await runAgent(me, { skills, paceMs: 4, ttlMs: 1500 }, new AbortController().signal);
