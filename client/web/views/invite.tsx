import { useEffect, useRef } from 'preact/hooks';
import { inviteLink, type NewToken, type Role } from '../../index.js';
import { SERVER } from '../entry/route.js';
import { Copyable } from '../ui/copyable.js';
import { attempt } from '../ui/notices.js';
import { spoken } from '../ui/words.js';
import { onFields } from './frame.js';

const ROLES: readonly Role[] = ['editor', 'viewer', 'owner'];

export function Invitation({ workspace, token }: { workspace: string; token: NewToken }) {
  const link = inviteLink(SERVER, workspace, token.token);
  const card = useRef<HTMLDivElement>(null);
  useEffect(() => void card.current?.scrollIntoView({ block: 'center' }), [link]);
  return (
    <div class="card" ref={card}>
      <Copyable label={`Link for ${token.member}`} text={link} rows={2} />
      <p class="muted">
        It is shown only now, and whoever has it acts as {token.member}.{' '}
        <a href={link} target="_blank" rel="noreferrer">
          Open it
        </a>
      </p>
    </div>
  );
}

export function InviteForm({ invite }: { invite(name: string, role: Role | undefined): Promise<unknown> }) {
  const submit = onFields((field) =>
    attempt(() =>
      invite(
        field('name'),
        ROLES.find((role) => role === field('role')),
      ),
    ),
  );
  return (
    <form class="row wrap" onSubmit={submit}>
      <input
        class="grow"
        name="name"
        aria-label="Name of the new member"
        placeholder="Name"
        required
        autocomplete="off"
      />
      <select name="role" aria-label="Role">
        {ROLES.map((role) => (
          <option key={role} value={role}>
            {spoken(role)}
          </option>
        ))}
      </select>
      <button type="submit" class="primary">
        Invite
      </button>
    </form>
  );
}
