import { useEffect, useRef } from 'preact/hooks';
import { CoslateError, inviteLink, type Member, type MemberKind, type NewToken } from '../../index.js';
import { Button, Copyable, Field, Form } from '../ui/form.js';
import { spoken, Time } from '../ui/format.js';
import { SERVER } from '../ui/route.js';
import { type Unsent, useAllUnsent } from '../ui/unsent.js';
import { checkedName, LIFETIMES, type Managed, ROLE_NAMES } from './managed.js';

type NewLink = NewToken & { readonly kind: MemberKind };

const linksIn = (workspace: Managed): string => `link/${workspace.name}/`;

/** The server shows a token only once, so the tab keeps it, whichever view is open, until it is put away. */
export const keepLink = (unsent: Unsent, workspace: Managed, link: NewLink): void =>
  unsent.choose(linksIn(workspace) + link.id, JSON.stringify(link));

const keptLinks = (unsent: Unsent, workspace: Managed): NewLink[] =>
  [...unsent.choices].flatMap(([field, link]) => (field.startsWith(linksIn(workspace)) ? [JSON.parse(link)] : []));

export function dropLinks(unsent: Unsent, workspace: Managed, which: (link: NewLink) => boolean): void {
  for (const { id } of keptLinks(unsent, workspace).filter(which)) unsent.choose(linksIn(workspace) + id, undefined);
}

function Invitation({ workspace, link }: { workspace: Managed; link: NewLink }) {
  const unsent = useAllUnsent();
  const { id, member, kind, token, expiresAt } = link;
  const href = inviteLink(SERVER, workspace.name, token);
  const card = useRef<HTMLDivElement>(null);
  useEffect(() => void card.current?.scrollIntoView({ block: 'nearest' }), []);
  return (
    <div class="card" ref={card}>
      <Copyable label={`Link for ${member}`} text={href} rows={2} />
      {kind === 'agent' && <Copyable label={`Token for ${member}`} text={token} rows={2} />}
      <div class="row spread">
        <p class="muted">
          Whoever has it acts as {member}
          {expiresAt !== null && (
            <>
              {' '}
              until <Time at={expiresAt} />
            </>
          )}
          . It cannot be shown again once you put it away.{' '}
          <a href={href} target="_blank" rel="noreferrer">
            Open it
          </a>
        </p>
        <Button
          aria-label={`Put away the link for ${member}`}
          onClick={() => dropLinks(unsent, workspace, (one) => one.id === id)}
        >
          Put away
        </Button>
      </div>
    </div>
  );
}

export function Invitations({ workspace }: { workspace: Managed }) {
  const links = keptLinks(useAllUnsent(), workspace).toReversed();
  return (
    <>
      {links.map((link) => (
        <Invitation key={link.id} workspace={workspace} link={link} />
      ))}
    </>
  );
}

/**
 * If the first answer is lost with the connection, the second has no token, and an owner may not make another. Nobody
 * can have signed in as the new member, so it is added afresh.
 */
async function add({ calls }: Managed, { name, ...member }: Member, ttlMs: number | undefined): Promise<NewToken> {
  for (;;) {
    try {
      return await calls.members.add(name, { ...member, ttlMs });
    } catch (error) {
      const lost = error instanceof CoslateError && Object(error.details).tokenId;
      if (!lost || (await calls.tokens.list(name)).some(({ id }) => id !== lost)) throw error;
      await calls.members.remove(name);
    }
  }
}

export function InviteForm({ workspace }: { workspace: Managed }) {
  const unsent = useAllUnsent();
  async function invite(value: (name: string) => string): Promise<void> {
    const role = ROLE_NAMES.find((one) => one === value('role')) ?? 'viewer';
    const kind = value('kind') === 'agent' ? 'agent' : 'human';
    const token = await add(
      workspace,
      { name: checkedName(value('name')), role, kind },
      Number(value('ttl')) || undefined,
    );
    keepLink(unsent, workspace, { ...token, kind });
    workspace.refresh();
  }
  return (
    <Form class="row wrap" field={`invite/${workspace.name}`} online submit={invite}>
      <Field class="grow" name="name" label="Name of the new member" hint="Name" required />
      <select name="kind" aria-label="Kind of member">
        <option value="human">Person</option>
        <option value="agent">Agent</option>
      </select>
      <select name="role" aria-label="Role">
        {ROLE_NAMES.map((role) => (
          <option key={role} value={role}>
            {spoken(role)}
          </option>
        ))}
      </select>
      <select name="ttl" aria-label="Expiry of the link">
        {LIFETIMES.map(([label, ttlMs = '']) => (
          <option key={label} value={ttlMs}>
            {label}
          </option>
        ))}
      </select>
      <button type="submit" class="primary">
        Invite
      </button>
    </Form>
  );
}
