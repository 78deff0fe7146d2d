import type { Section, Thread } from '../../index.js';

export const PLANNER = 'planner';
export const RESEARCHERS = ['researcher-1', 'researcher-2'];
export const WRITERS = ['writer-1', 'writer-2'];
export const REVIEWER = 'reviewer';

/** The members of a demo's workspace. A name says what its agent does. */
export const AGENTS = [PLANNER, ...RESEARCHERS, ...WRITERS, REVIEWER];

/** The labels of the team's tasks, each with the agents that take it. */
export const TAKERS = { plan: [PLANNER], research: RESEARCHERS, draft: WRITERS, revise: WRITERS, review: [REVIEWER] };
export type Step = keyof typeof TAKERS;

/** The open threads in which a person or the reviewer spoke last. */
export function unanswered(section: Section): Thread[] {
  const answerers = [...WRITERS, ...RESEARCHERS];
  return section.feedback.unresolved().filter(({ comments }) => !answerers.includes(comments.at(-1)?.author ?? ''));
}
