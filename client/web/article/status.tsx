import type { Section, SectionStatus } from '../../index.js';
import { spoken } from '../ui/format.js';

/** How much of the ring is filled. */
const PROGRESS: Record<SectionStatus, number> = {
  pending_research: 0,
  researching: 25,
  drafting: 50,
  awaiting_feedback: 75,
  revising: 75,
  complete: 100,
};

type Standing = Pick<Section, 'status' | 'approval'>;

export const statusLabel = ({ status, approval }: Standing): string =>
  approval?.changed ? 'Changed since approval' : spoken(status);

export function StatusIcon({ status, approval }: Standing) {
  const changed = approval?.changed === true;
  const label = statusLabel({ status, approval });
  return (
    <svg class={`icon status-icon ${changed ? 'changed' : status}`} viewBox="0 0 16 16" role="img" aria-label={label}>
      <circle class="ring" cx="8" cy="8" r="6" />
      {status === 'complete' ? (
        <path d={changed ? 'M8 4.8v3.5M8 11v.1' : 'm5.3 8.2 1.9 1.9 3.5-4'} />
      ) : (
        <circle class="fill" cx="8" cy="8" r="2" pathLength={100} stroke-dasharray={`${PROGRESS[status]} 100`} />
      )}
    </svg>
  );
}
