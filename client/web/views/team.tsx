import { useState } from 'preact/hooks';
import type { NewToken, Spending } from '../../index.js';
import { useLive, useMe } from '../ui/live.js';
import { Avatar, membersOf } from '../ui/people.js';
import { counted, spoken } from '../ui/words.js';
import { Heading } from './frame.js';
import { Invitation, InviteForm } from './invite.js';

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
  const [token, setToken] = useState<NewToken>();
  const present = me.presence.get();
  const usage = me.usage.get();
  const members = membersOf(me);
  return (
    <>
      <Heading title="Team">
        {[`${present.length} of ${counted(members.length, 'member')} online`, spending(usage.total)]
          .filter(Boolean)
          .join(' · ')}
      </Heading>
      <ul class="rows">
        {members.map(({ name, kind, role }) => {
          const here = present.find((other) => other.name === name);
          return (
            <li key={name} class="member">
              <Avatar name={name} />
              <div class="grow">
                <strong>{name}</strong>{' '}
                <span class="muted">
                  {name === me.member.name ? 'you' : kind} · {role}
                </span>
                {here?.task && <p>{here.task}</p>}
                {here?.error && <p class="error">{here.error}</p>}
                <p class="muted">{spending(usage.members[name])}</p>
              </div>
              <span class={`presence ${here ? 'online' : ''} ${here?.status === 'working' ? 'working' : ''}`}>
                <span class="clip">{here ? spoken(here.status ?? 'online') : 'Offline'}</span>
              </span>
            </li>
          );
        })}
      </ul>
      {me.member.role === 'owner' && (
        <>
          <h2>Invite a person</h2>
          <InviteForm invite={async (name, role) => setToken(await me.members.add(name, { role, kind: 'human' }))} />
          {token && <Invitation workspace={me.workspace} token={token} />}
        </>
      )}
    </>
  );
}
