import { useState } from 'preact/hooks';
import type { AdminWorkspace } from '../../index.js';
import { Button } from '../ui/form.js';
import { useAnswer } from '../ui/live.js';
import { ask } from '../ui/notices.js';
import { Invitations, InviteForm } from './invite.js';
import { useManaged } from './managed.js';
import { MemberContext } from './member-context.js';
import { MemberName, MemberRow } from './member-row.js';
import { Teams } from './teams.js';

/** A workspace's members and teams, for the operator. */
export function Roster({ workspace: calls }: { workspace: AdminWorkspace }) {
  const workspace = useManaged({ name: calls.name, calls, self: undefined, mayManage: true });
  const { value: members = [], error } = useAnswer((signal) => calls.members.list({ signal }), [workspace.version]);
  const [opened, open] = useState<string>();
  const showContext = (member: string) =>
    ask({ title: `Context of ${member}`, body: <MemberContext call={calls.call} member={member} /> });
  return (
    <div class="stack roster">
      {error && <p class="callout">{error}</p>}
      {members.map((member) => {
        const { name } = member;
        return (
          <div key={name}>
            <MemberRow class="row" {...{ workspace, member, opened, open }}>
              <span class="grow">
                <MemberName member={member} />
              </span>
              <Button class="quiet" aria-label={`Context of ${name}`} onClick={() => showContext(name)}>
                Context
              </Button>
            </MemberRow>
          </div>
        );
      })}
      <InviteForm workspace={workspace} />
      <Invitations workspace={workspace} />
      <Teams workspace={workspace} members={members} />
    </div>
  );
}
