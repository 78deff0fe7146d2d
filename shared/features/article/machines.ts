import type { Handles } from '../../state/handles.js';
import type { Value } from '../../state/value.js';
import type { MachineDefinition } from '../machines/definition.js';
import { MACHINES, StoredMachine } from '../machines/machine.js';
import { type SectionKey, sectionAt } from './layout.js';

/** How far an article has got. It is `complete` while all of its sections are. */
export type ArticleStatus = 'initialized' | 'planning_outline' | 'writing' | 'complete';
/** `plan` leads to `planning_outline`, and `write` from there to `writing`. */
export type ArticleEvent = 'plan' | 'write';

export const SECTION_STATUSES = [
  'pending_research',
  'researching',
  'drafting',
  'awaiting_feedback',
  'revising',
  'complete',
] as const;
/** How far a section has got, from `pending_research` to `complete`. */
export type SectionStatus = (typeof SECTION_STATUSES)[number];
/** What changes a section's status. `section.allowed` lists those that are possible now. */
export type SectionEvent = 'research' | 'draft' | 'submit' | 'request_changes' | 'approve' | 'reopen';

/** Nobody sends an event to enter or leave `complete`: the server makes those moves as the sections change. */
const article = (unplanned: boolean): MachineDefinition<ArticleStatus, ArticleEvent> => ({
  initial: 'initialized',
  transitions: [
    { event: 'plan', from: unplanned ? ['initialized', 'complete'] : 'initialized', to: 'planning_outline' },
    { event: 'write', from: 'planning_outline', to: 'writing' },
  ],
});

const section = (humansApprove: boolean, changed: boolean): MachineDefinition<SectionStatus, SectionEvent> => ({
  initial: 'pending_research',
  transitions: [
    { event: 'research', from: 'pending_research', to: 'researching' },
    { event: 'draft', from: 'researching', to: 'drafting' },
    { event: 'submit', from: ['drafting', 'revising'], to: 'awaiting_feedback' },
    { event: 'request_changes', from: 'awaiting_feedback', to: 'revising' },
    {
      event: 'approve',
      from: ['awaiting_feedback', 'revising', ...(changed ? (['complete'] as const) : [])],
      to: 'complete',
      ...(humansApprove && { by: 'human' }),
    },
    { event: 'reopen', from: 'complete', to: 'revising' },
  ],
});

export const humanApproval = (ledger: Handles): Value<boolean> =>
  ledger.map<boolean>('settings').entry('humanApproval');

/** Whether the article is complete and was never planned, as one that is written by hand. */
export function finishedUnplanned(ledger: Handles): boolean {
  const { last } = new StoredMachine(ledger, 'article', article(false), 'the article').position;
  return last?.event === 'finish' && last.from === 'initialized';
}

/** Completing by itself does not take `plan` away from an article, since a program may send that at any time. */
export function articleMachine(ledger: Handles): StoredMachine<ArticleStatus, ArticleEvent> {
  return new StoredMachine(ledger, 'article', article(finishedUnplanned(ledger)), 'the article');
}

/** Begins the key of a section's machine. */
export const SECTION = 'section/';

/** The sections that have ever made a transition, the removed ones too. */
export function sectionsThatMoved(ledger: Handles): SectionKey[] {
  const machines = ledger.map(MACHINES).keys();
  return machines.filter((key) => key.startsWith(SECTION)).map((key) => sectionAt(key.slice(SECTION.length)));
}

/** A complete section takes another approval only if it has `changed` since the last. */
export function sectionMachine(
  ledger: Handles,
  { id, key }: SectionKey,
  changed = false,
): StoredMachine<SectionStatus, SectionEvent> {
  const definition = section(humanApproval(ledger).get() === true, changed);
  return new StoredMachine(ledger, SECTION + key, definition, `section "${id}"`);
}
