import { useState } from 'preact/hooks';
import type { Spending } from '../../index.js';
import { Invitations, InviteForm } from '../team/invite.js';
import { useManaged } from '../team/managed.js';
import { MemberName, MemberRow } from '../team/member-row.js';
import { Teams } from '../team/teams.js';
import { counted, spoken } from '../ui/format.js';
import { Heading } from '../ui/heading.js';
import { useLive, useMe, useOnline } from '../ui/live.js';
import { Avatar, membersOf } from '../ui/people.js';

function spending(used: Spending | undefined): string {
  const { inputTokens = 0, outputTokens = 0, cost = 0, errors = 0 } = used ?? {};
  return [
    inputTokens + outputTokens > 0 && `${inputTokens.toLocaleString()} tokens in, ${outputTokens.toLocaleString()} out`,
    cost > 0 && `cost ${cost.toLocaleString(undefined, { maximumSignificantDigits: 4 })}`,
    errors > 0 && counted(errors, 'error'),
  ]
    .filter(Boolean)
    .join(' · ');
}

export function Team() {
  const me = useMe();
  useLive((changed) => me.presence.subscribe(changed));
  useLive((changed) => me.ledger.subscribe(changed));
  const online = useOnline();
  const [opened, open] = useState<string>();
  const present = me.presence.get();
  const usage = me.usage.get();
  const members = membersOf(me);
  const mayManage = me.member.role === 'owner';
  const seen = JSON.stringify([members, me.partitions]);
  const workspace = useManaged({ name: me.workspace, calls: me, self: me.member.name, mayManage }, seen);
  return (
    <>
      <Heading title="Team">
        {[`${present.length} of ${counted(members.length, 'member')} online`, spending(usage.total)]
          .filter(Boolean)
          .join(' · ')}
      </Heading>
      {mayManage && !online && <p class="callout">You are offline. Changes to the team need the server.</p>}
      {mayManage && <InviteForm workspace={workspace} />}
      <Invitations workspace={workspace} />
      <ul class="rows">
        {members.map((member) => {
          const { name } = member;
          const here = present.find((other) => other.name === name);
          return (
            <li key={name}>
              <MemberRow class="row member" {...{ workspace, member, opened, open }}>
                <Avatar name={name} />
                <div class="grow">
                  <MemberName member={member} self={me.member.name} />
                  {here?.task && <p>{here.task}</p>}
                  {here?.error && <p class="error">{here.error}</p>}
                  <p class="muted">{spending(usage.members[name])}</p>
                </div>
                <span
                  class={`row muted presence ${here ? 'online' : ''} ${here?.status === 'working' ? 'working' : ''}`}
                >
                  <span class="clip">{here ? spoken(here.status ?? 'online') : 'Offline'}</span>
                </span>
              </MemberRow>
            </li>
          );
        })}
      </ul>
      <Teams workspace={workspace} members={members} />
    </>
  );
}
