import type { Section } from '../index.js';
import type { Agent } from './agent.js';
import type { DraftTask } from './skills/index.js';

/** What the writing and reviewing skills need to know of a section. */
export function taskOf({ topic }: Agent, { title, description, snippets }: Section): DraftTask {
  return { topic, title, description, snippets: snippets.map(({ source, content }) => ({ source, content })) };
}
