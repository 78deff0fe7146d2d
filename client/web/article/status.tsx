import type { SectionStatus } from '../../index.js';
import { spoken } from '../ui/words.js';

/** How much of the ring is filled. */
const PROGRESS: Record<SectionStatus, number> = {
  pending_research: 0,
  researching: 25,
  drafting: 50,
  awaiting_feedback: 75,
  revising: 75,
  complete: 100,
};

export function StatusIcon({ status }: { status: SectionStatus }) {
  return (
    <svg class={`status-icon ${status}`} viewBox="0 0 16 16" role="img" aria-label={spoken(status)}>
      <circle class="ring" cx="8" cy="8" r="6" />
      {status === 'complete' ? (
        <path d="m5.3 8.2 1.9 1.9 3.5-4" />
      ) : (
        <circle class="fill" cx="8" cy="8" r="2" pathLength={100} stroke-dasharray={`${PROGRESS[status]} 100`} />
      )}
    </svg>
  );
}
