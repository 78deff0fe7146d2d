export { type Progress, runAgent } from './agent.js';
export { type Assignment, assign, assignments, prepare } from './assignments.js';
export { modelSkills } from './model.js';
export { ruleBasedSkills } from './rules.js';
export type { Skills } from './skills.js';
export { type Source, titlesOf } from './sources.js';
export { startTeam } from './team.js';
