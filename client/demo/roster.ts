import type { Section, Thread } from '../index.js';

export const PLANNER = 'planner';
export const RESEARCHERS = ['researcher-1', 'researcher-2'];
export const WRITERS = ['writer-1', 'writer-2'];
export const REVIEWER = 'reviewer';

/** The members of a demo's workspace. A name says what its agent does. */
export const AGENTS = [PLANNER, ...RESEARCHERS, ...WRITERS, REVIEWER];

/** The open threads in which somebody other than a writer spoke last. */
export function unanswered(section: Section): Thread[] {
  return section.feedback.unresolved().filter((thread) => !WRITERS.includes(thread.comments.at(-1)?.author ?? ''));
}
