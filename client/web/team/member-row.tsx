import type { ComponentChildren } from 'preact';
import type { Member } from '../../index.js';
import { Button } from '../ui/form.js';
import { Access } from './access.js';
import type { Managed } from './managed.js';

/** A member's display name and its name, which commands and tools take. */
export function MemberName({ member: { name, displayName, kind, role }, self }: { member: Member; self?: string }) {
  return (
    <>
      <strong>
        <bdi>{displayName ?? name}</bdi>
      </strong>{' '}
      {displayName && <span class="muted">{name} · </span>}
      <span class="muted nowrap">
        {name === self ? 'you' : kind} · {role}
      </span>
    </>
  );
}

interface Props {
  readonly workspace: Managed;
  readonly member: Member;
  readonly class: string;
  /** The member whose access is shown, which is one at a time. */
  readonly opened: string | undefined;
  open(member: string | undefined): void;
  readonly children: ComponentChildren;
}

/** A member's row, with the button that opens its access for whoever may change that. */
export function MemberRow({ workspace, member, class: look, opened, open, children }: Props) {
  const { name, displayName = name } = member;
  const isOpen = name === opened;
  return (
    <>
      <div class={look}>
        {children}
        {(workspace.mayManage || name === workspace.self) && (
          <Button
            class="quiet"
            aria-label={`Manage ${displayName}`}
            aria-expanded={isOpen}
            onClick={() => open(isOpen ? undefined : name)}
          >
            Manage
          </Button>
        )}
      </div>
      {isOpen && <Access workspace={workspace} member={member} />}
    </>
  );
}
