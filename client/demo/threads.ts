import type { Section, Thread } from '../index.js';
import { WRITERS } from './roster.js';

/** The open threads in which somebody other than a writer spoke last. */
export function unanswered(section: Section): Thread[] {
  return section.feedback.unresolved().filter((thread) => !WRITERS.includes(thread.comments.at(-1)?.author ?? ''));
}
