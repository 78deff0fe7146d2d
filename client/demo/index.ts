export { modelSkills } from './skills/model.js';
export { ruleBasedSkills } from './skills/rules.js';
export type { Skills } from './skills/skills.js';
export { type Source, titlesOf } from './sources/sources.js';
export { type Progress, runAgent } from './team/agent.js';
export { type Assignment, assign, assignments, prepare } from './team/assignments.js';
export { startTeam } from './team/team.js';
