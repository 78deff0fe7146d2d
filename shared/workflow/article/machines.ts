import type { Partition } from '../../state/partition.js';
import type { Value } from '../../state/value.js';
import type { MachineDefinition } from '../definition.js';
import { StoredMachine } from '../machine.js';
import type { SectionKey } from './layout.js';

export type ArticleStatus = 'initialized' | 'planning_outline' | 'writing' | 'complete';
export type ArticleEvent = 'plan' | 'write';

export const SECTION_STATUSES = [
  'pending_research',
  'researching',
  'drafting',
  'awaiting_feedback',
  'revising',
  'complete',
] as const;
export type SectionStatus = (typeof SECTION_STATUSES)[number];
export type SectionEvent = 'research' | 'draft' | 'submit' | 'request_changes' | 'approve' | 'reopen';

/** Nobody sends an event for `writing` ⇄ `complete`: the server makes those moves as the sections change. */
const ARTICLE: MachineDefinition<ArticleStatus, ArticleEvent> = {
  initial: 'initialized',
  transitions: [
    { event: 'plan', from: 'initialized', to: 'planning_outline' },
    { event: 'write', from: 'planning_outline', to: 'writing' },
  ],
};

const section = (humansApprove: boolean): MachineDefinition<SectionStatus, SectionEvent> => ({
  initial: 'pending_research',
  transitions: [
    { event: 'research', from: 'pending_research', to: 'researching' },
    { event: 'draft', from: 'researching', to: 'drafting' },
    { event: 'submit', from: ['drafting', 'revising'], to: 'awaiting_feedback' },
    { event: 'request_changes', from: 'awaiting_feedback', to: 'revising' },
    {
      event: 'approve',
      from: ['awaiting_feedback', 'revising'],
      to: 'complete',
      ...(humansApprove && { by: 'human' }),
    },
    { event: 'reopen', from: 'complete', to: 'revising' },
  ],
});

export const humanApproval = (ledger: Partition): Value<boolean> =>
  ledger.map<boolean>('settings').entry('humanApproval');

export function articleMachine(ledger: Partition): StoredMachine<ArticleStatus, ArticleEvent> {
  return new StoredMachine(ledger, 'article', ARTICLE, 'the article');
}

export function sectionMachine(ledger: Partition, { id, key }: SectionKey): StoredMachine<SectionStatus, SectionEvent> {
  return new StoredMachine(ledger, `section/${key}`, section(humanApproval(ledger).get() === true), `section "${id}"`);
}
