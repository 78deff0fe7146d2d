import { CoslateError, type Section, type SectionStatus } from '../index.js';
import { type Agent, count, type Job, stepKey, type Turn, taskOf } from './agent.js';
import { REVIEWER, unanswered } from './roster.js';
import type { Fault } from './skills/index.js';
import { occursOnce } from './skills/review.js';

/** A model can find fault for ever, so after this many rounds the reviewer asks for nothing more. */
const MAX_ROUNDS = 3;
const UNWRITTEN: readonly SectionStatus[] = ['pending_research', 'researching', 'drafting'];

export const review: Job = {
  states: ['awaiting_feedback'],
  activity: 'Reviewing',

  /** Repetition is judged against the earlier sections, so they must be there. */
  when({ me }, section) {
    const { sections } = me.article;
    return sections.slice(0, indexOf(sections, section)).every(({ status }) => !UNWRITTEN.includes(status));
  },

  async run(agent, section, turn) {
    do await agent.pauseBetweenSteps(turn);
    while (section.status === 'awaiting_feedback' && !(await judge(agent, section, turn)));
  },
};

/** Sends a section back to the writers when somebody has commented on it. */
export const forward: Job = {
  states: ['awaiting_feedback', 'complete'],
  activity: 'Passing on comments on',
  when: (_agent, section) => unanswered(section).length > 0,

  async run(agent, section, turn) {
    await section.send(section.status === 'complete' ? 'reopen' : 'request_changes', turn);
    agent.report(section, 'sent it back for a comment');
  },
};

/** Gives false if the draft was edited during the review, which then counts for nothing. */
async function judge(agent: Agent, section: Section, turn: Turn): Promise<boolean> {
  const draft = section.draft.get();
  const isLastRound = rounds(section) >= MAX_ROUNDS;
  const faults = isLastRound ? [] : await findFaults(agent, section, draft, turn);
  for (const fault of faults) if (isNew(section, fault)) await raise(agent, section, fault, turn);

  const waiting = unanswered(section).length;
  if (waiting > 0) {
    await section.send('request_changes', turn);
    agent.report(section, `asked for changes in ${count(waiting, 'comment')}`);
  } else if (!section.can('approve')) {
    agent.report(section, 'left it for a person to approve');
  } else {
    try {
      await section.approve(draft, turn);
    } catch (error) {
      if (error instanceof CoslateError && error.code === 'conflict') return false;
      throw error;
    }
    agent.report(section, isLastRound ? `approved it after ${MAX_ROUNDS} rounds, its limit` : 'approved it');
  }
  return true;
}

function findFaults(agent: Agent, section: Section, draft: string, turn: Turn): Promise<readonly Fault[]> {
  return agent.step(stepKey('review', section, draft), section, turn, (options) => {
    const { sections } = agent.me.article;
    const own = indexOf(sections, section);
    const others = sections.flatMap((other, i) =>
      i === own ? [] : { title: other.title, draft: other.draft.get(), earlier: i < own },
    );
    const isFirst = section.versions.at(-1)?.number === 1;
    return agent.skills.review({ ...taskOf(agent, section), draft, others, isFirst }, options);
  });
}

/** It is an operation under the claim, since a merging write could arrive after the next reviewer has raised it too. */
async function raise({ me }: Agent, section: Section, { quote, comment }: Fault, turn: Turn): Promise<void> {
  try {
    await me.call('feedback.add', { section: section.id, text: comment, quote }, turn);
  } catch (error) {
    const wasEdited = error instanceof CoslateError && ['no_match', 'ambiguous_match'].includes(error.code);
    if (!wasEdited) throw error;
  }
}

/** A fault is raised once. If the writer declined to mend it, its thread stays open for a person to see. */
function isNew(section: Section, { quote, comment }: Fault): boolean {
  const isRaised = section.feedback
    .unresolved()
    .some((thread) => thread.quote === quote && thread.comments[0]?.text === comment);
  return !isRaised && occursOnce(section.draft.get(), quote);
}

/** How often the reviewer has sent the section back since it was last approved. */
function rounds({ transitions }: Section): number {
  return transitions
    .slice(transitions.findLastIndex(({ event }) => event === 'approve') + 1)
    .filter(({ event, author }) => event === 'request_changes' && author === REVIEWER).length;
}

function indexOf(sections: readonly Section[], section: Section): number {
  return sections.findIndex(({ id }) => id === section.id);
}
