export type { Progress } from './agent.js';
export { type Assignment, assign, assignments } from './assignments.js';
export { runAgent } from './roles.js';
export { chooseTopic, modelSkills, ruleBasedSkills, type Skills, type Source } from './skills/index.js';
export { startTeam } from './team.js';
