export type { ModelOptions } from './endpoint.js';
export { modelSkills } from './model.js';
export { ruleBasedSkills } from './rules.js';
export * from './skills.js';
export { chooseTopic } from './topic.js';
