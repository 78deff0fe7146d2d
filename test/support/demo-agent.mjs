// Agents of the demo in a process of their own. Each use of a skill is appended to a file, before the skill runs.
import { appendFileSync } from 'node:fs';
import { ruleBasedSkills, runAgent } from '../../dist/client/demo/index.js';
import { connect } from '../../dist/client/index.js';

const { url, workspace, tokens, log } = JSON.parse(process.env.DEMO_AGENT);
const skills = { ...ruleBasedSkills };
for (const skill of ['plan', 'write', 'review', 'revise']) {
  skills[skill] = (work, ...rest) => {
    const thread = () => work.me.article.section(work.task.input.section).feedback.unresolved()[0].id;
    const step = `${skill}/${skill === 'revise' ? thread() : work.task.id}`;
    appendFileSync(log, `${step}\n`);
    process.send(step);
    return ruleBasedSkills[skill](work, ...rest);
  };
}
process.on('disconnect', () => process.exit());
await Promise.all(
  tokens.map(async (token) => {
    const me = await connect({ url, workspace, token, timeoutMs: 60_000 });
    await runAgent(me, { skills, paceMs: 4, ttlMs: 1500 }, new AbortController().signal);
  }),
);
