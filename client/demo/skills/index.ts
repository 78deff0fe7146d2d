export { chooseTopic } from './corpus.js';
export { modelSkills } from './model.js';
export { ruleBasedSkills } from './rules.js';
export * from './skills.js';
