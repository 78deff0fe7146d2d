import { useState } from 'preact/hooks';
import type { AdminWorkspace } from '../../index.js';
import { Button } from '../ui/form.js';
import { useAnswer } from '../ui/live.js';
import { ask } from '../ui/notices.js';
import { Access } from './access.js';
import { Invitations, InviteForm } from './invite.js';
import { useManaged } from './managed.js';
import { MemberContext } from './member-context.js';
import { Teams } from './teams.js';

/** A workspace's members and teams, for the operator. */
export function Roster({ workspace: calls }: { workspace: AdminWorkspace }) {
  const workspace = useManaged({ name: calls.name, calls, self: undefined, rules: true });
  const { value: members = [], error } = useAnswer((signal) => calls.members.list({ signal }), [workspace.version]);
  const [opened, open] = useState<string>();
  const showContext = (member: string) =>
    ask({ title: `Context of ${member}`, body: <MemberContext call={calls.call} member={member} /> });
  return (
    <div class="stack roster">
      {error && <p class="callout">{error}</p>}
      {members.map((member) => {
        const { name, kind, role } = member;
        return (
          <div key={name}>
            <div class="row">
              <span class="grow">
                <strong>{name}</strong>{' '}
                <span class="muted nowrap">
                  {kind} · {role}
                </span>
              </span>
              <Button class="quiet" aria-label={`Context of ${name}`} onClick={() => showContext(name)}>
                Context
              </Button>
              <Button
                class="quiet"
                aria-label={`Manage ${name}`}
                aria-expanded={name === opened}
                onClick={() => open(name === opened ? undefined : name)}
              >
                Manage
              </Button>
            </div>
            {name === opened && <Access workspace={workspace} member={member} />}
          </div>
        );
      })}
      <InviteForm workspace={workspace} />
      <Invitations workspace={workspace} />
      <Teams workspace={workspace} members={members} />
    </div>
  );
}
