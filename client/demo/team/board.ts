import { CoslateError, type NewTask, type Replica, type Section, type Task } from '../../index.js';
import { withoutCitations } from '../skills/skills.js';
import { type Step, unanswered } from './roster.js';

/** The result of a review that may not approve. It is not made again until the section moves. */
export const FOR_A_PERSON = 'left it for a person to approve';

const NOT_NEEDED = 'The article no longer needs it.';

/** The input of a task. `moves` is how many transitions and comments its section had when the task was added. */
export type Input = { section: string | null; moves: number };

// Only `nextMove` adds tasks with the team's labels and this input. Any other has no `moves`, and is left alone.
export const inputOf = (task: Task): Partial<Input> => Object(task.input);

const movesOf = ({ transitions, feedback }: Section): number =>
  transitions.length + feedback.get().flatMap(({ comments }) => comments).length;

/** What a section needs from the team now. One that has no research is left to people, apart from their comments. */
export function stepOf(section: Section): Step | undefined {
  const { status, snippets } = section;
  if (status === 'pending_research' || status === 'researching') return 'research';
  if (status === 'drafting' && snippets.length > 0) return 'draft';
  if (status === 'revising' || unanswered(section).length > 0) return 'revise';
  return status === 'awaiting_feedback' && withoutCitations(section.draft.get()) !== '' ? 'review' : undefined;
}

/**
 * The one change that would bring the board nearer to what the article needs, if there is any. It depends on the
 * workspace alone, so a crash, a restore and a person's edits all lead to the right tasks.
 */
export function nextMove(me: Replica, approveOutline: boolean): (() => Promise<unknown>) | undefined {
  const { article, tasks } = me;
  const own = tasks.list({ order: 'latest' }).filter((task) => inputOf(task).moves !== undefined);
  const isPlanning = article.status === 'initialized' || article.status === 'planning_outline';

  for (const task of own.filter(({ status }) => status === 'failed' || status === 'review')) {
    const id = inputOf(task).section;
    if (id ? !article.has(id) : !isPlanning) return () => task.cancel(NOT_NEEDED);
    // Retry on the section is as good as Retry on its task. A task whose agents only died is tried again too.
    const isGivenUp = id ? article.section(id).failure : task.moves.at(-1)?.event === 'fail';
    if (task.status === 'failed' && !isGivenUp) return () => task.retry();
  }

  const added: NewTask[] = [];
  for (const section of isPlanning ? [undefined] : article.sections) {
    const step = section ? stepOf(section) : 'plan';
    const input = { section: section?.id ?? null, moves: section ? movesOf(section) : 0 };
    const earlier = own.filter((task) => inputOf(task).section === input.section);
    const [last] = earlier;
    if (!step || earlier.some(({ status }) => status !== 'done' && status !== 'cancelled')) continue;
    const isSame = last?.labels.includes(step) && inputOf(last).moves === input.moves;
    if (isSame && ((last?.status === 'cancelled' && last.reason !== NOT_NEEDED) || last?.result === FOR_A_PERSON))
      continue;
    if (!section && article.can('write') && article.sections.length > 0) return () => article.send('write');
    const title = section ? `${step.charAt(0).toUpperCase()}${step.slice(1)} "${section.title}"` : 'Plan the outline';
    const review = !section && approveOutline ? 'human' : undefined;
    added.push({ title: title.slice(0, 200).toWellFormed(), labels: [step], input, review });
  }
  return added.length > 0 ? () => tasks.add(added) : undefined;
}

/** The planner's standing job, until the signal aborts. */
export async function keepBoard(me: Replica, approveOutline: boolean, signal: AbortSignal): Promise<never> {
  for (;;) {
    const move = await me.waitFor(() => me.status === 'connected' && nextMove(me, approveOutline), { signal });
    await move().catch((error) => {
      const wasOvertaken = error instanceof CoslateError && ['invalid_transition', 'not_found'].includes(error.code);
      if (!wasOvertaken) throw error;
    });
    await me.refresh({ signal });
  }
}
