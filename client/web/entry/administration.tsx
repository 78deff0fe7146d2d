import { useState } from 'preact/hooks';
import type { Admin, AdminWorkspace, NewToken } from '../../index.js';
import { Copyable } from '../ui/copyable.js';
import { useAnswer } from '../ui/live.js';
import { ask, attempt } from '../ui/notices.js';
import { Time } from '../ui/time.js';
import { counted } from '../ui/words.js';
import { onFields } from '../views/frame.js';
import { Invitation, InviteForm } from '../views/invite.js';

function Roster({ workspace }: { workspace: AdminWorkspace }) {
  const [token, setToken] = useState<NewToken>();
  const { value: members, error } = useAnswer((signal) => workspace.members.list({ signal }), [token]);
  async function showContext(member: string): Promise<void> {
    const { text, at, omitted } = await workspace.call('context.build', { member });
    const label = `Revision ${at}${omitted.length > 0 ? `, ${counted(omitted.length, 'part')} left out to fit` : ''}`;
    await ask({ title: `Context of ${member}`, body: <Copyable label={label} text={text} rows={20} /> });
  }
  return (
    <div class="stack roster">
      {error && <p class="callout">{error}</p>}
      {members?.map(({ name, kind, role }) => (
        <div class="row" key={name}>
          <strong class="clip">{name}</strong>
          <span class="muted grow clip">
            {kind} · {role}
          </span>
          <button
            type="button"
            class="quiet"
            aria-label={`Context of ${name}`}
            onClick={() => attempt(() => showContext(name))}
          >
            Context
          </button>
          <button
            type="button"
            class="quiet"
            aria-label={`New link for ${name}`}
            onClick={() => attempt(async () => setToken(await workspace.tokens.create(name)))}
          >
            New link
          </button>
        </div>
      ))}
      <InviteForm invite={async (name, role) => setToken(await workspace.members.add(name, { role, kind: 'human' }))} />
      {token && <Invitation workspace={workspace.name} token={token} />}
    </div>
  );
}

export function Administration({ admin }: { admin: Admin }) {
  const [created, setCreated] = useState('');
  const [opened, open] = useState('');
  const { value: workspaces, error } = useAnswer((signal) => admin.listWorkspaces({ signal }), [created]);
  const create = onFields((field) =>
    attempt(async () => {
      await admin.createWorkspace(field('name'), { topic: field('topic') || undefined });
      setCreated(field('name'));
      open(field('name'));
    }),
  );
  return (
    <>
      <form class="row wrap" onSubmit={create}>
        <input
          name="name"
          class="grow"
          aria-label="Name of the new workspace"
          placeholder="New workspace"
          required
          autocomplete="off"
        />
        <input
          name="topic"
          class="grow"
          aria-label="Topic of its article"
          placeholder="Topic, for an article"
          autocomplete="off"
        />
        <button type="submit">Create</button>
      </form>
      {error && <p class="callout">{error}</p>}
      {workspaces?.length === 0 && <p class="muted">This server has no workspaces yet.</p>}
      <ul class="rows">
        {workspaces?.map(({ name, updatedAt }) => (
          <li key={name}>
            <div class="row spread">
              <button
                type="button"
                class="link clip"
                aria-expanded={name === opened}
                onClick={() => open(name === opened ? '' : name)}
              >
                {name}
              </button>
              <span class="muted">
                Changed <Time at={updatedAt} />
              </span>
            </div>
            {name === opened && <Roster workspace={admin.workspace(name)} />}
          </li>
        ))}
      </ul>
    </>
  );
}
