import type { Member, Role, TokenInfo } from '../../index.js';
import { Button, Field, Form } from '../ui/form.js';
import { spoken, Time } from '../ui/format.js';
import { useAnswer } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { ask } from '../ui/notices.js';
import { useAllUnsent } from '../ui/unsent.js';
import { dropLinks, keepLink } from './invite.js';
import { LIFETIMES, type Managed, ROLE_NAMES, ROLES } from './managed.js';

interface Props {
  readonly workspace: Managed;
  readonly member: Member;
}

function Link({ workspace, member, link: { id, createdAt, expiresAt } }: Props & { link: TokenInfo }) {
  const unsent = useAllUnsent();
  const { calls, change, mayManage, self } = workspace;
  const expired = expiresAt !== null && expiresAt <= Date.now();
  async function revoke(): Promise<void> {
    const body = (
      <p>
        Whoever uses this link as {member.name} is cut off at once{member.name === self && ', and that may be you'}.
        {self && member.name !== self && ' Only that member or the operator can make another.'}
      </p>
    );
    if (!expired && !(await ask({ title: 'Revoke this link?', body, action: 'Revoke' }))) return;
    if (await change(() => calls.tokens.revoke(id))) dropLinks(unsent, workspace, (link) => link.id === id);
  }
  const expiry = (
    <span>
      {expiresAt === null ? 'Never expires' : expired ? 'Expired ' : 'Expires '}
      {expiresAt !== null && <Time at={expiresAt} />}
    </span>
  );
  return (
    <li class="row wrap">
      <span class="grow">
        <code>{id}</code> <span class="muted">made</span> <Time at={createdAt} />
      </span>
      {mayManage && !expired ? (
        <Menu
          label={`Expiry of the link ${id}`}
          items={LIFETIMES.map(([label, ttlMs = null]) => [
            label,
            () => change(() => calls.tokens.setExpiry(id, ttlMs)),
          ])}
        >
          {expiry}
        </Menu>
      ) : (
        <span class="muted">{expiry}</span>
      )}
      <Button class="quiet danger" aria-label={`Revoke the link ${id}`} online onClick={revoke}>
        Revoke
      </Button>
    </li>
  );
}

/** One member's role and links, and its removal. */
export function Access({ workspace, member }: Props) {
  const { calls, change, mayManage, self, version } = workspace;
  const { name, kind, role, displayName } = member;
  const called = displayName ?? name;
  const unsent = useAllUnsent();
  const { value: links, error } = useAnswer((signal) => calls.tokens.list(name, { signal }), [name, version]);

  async function setRole(next: Role): Promise<void> {
    if (next === role) return;
    const body = <p>You will no longer run this team, and only another owner or the operator can change that.</p>;
    if (name === self && !(await ask({ title: 'Stop being an owner?', body, action: 'Change my role' }))) return;
    await change(() => calls.members.setRole(name, next));
  }

  async function setDisplayName(value: (field: string) => string): Promise<void> {
    await calls.members.setDisplayName(name, value('name'));
    workspace.refresh();
  }

  async function remove(): Promise<void> {
    const body = (
      <p>
        {name === self ? 'You lose' : `${called} loses`} access at once, and the private notes, threads and documents of
        that member are erased for good. What it wrote for others stays.
      </p>
    );
    if (!(await ask({ title: `Remove ${called}?`, body, action: 'Remove' }))) return;
    if (await change(() => calls.members.remove(name))) dropLinks(unsent, workspace, (link) => link.member === name);
  }

  const newLink = () => change(async () => keepLink(unsent, workspace, { ...(await calls.tokens.create(name)), kind }));

  return (
    <div class="card access">
      {mayManage && (
        <div class="row wrap">
          <strong>Role</strong>
          <span class="muted grow">{ROLES[role]}</span>
          <Menu label={`Role of ${name}`} items={ROLE_NAMES.map((one) => [spoken(one), () => setRole(one)])}>
            {spoken(role)}
          </Menu>
        </div>
      )}
      {mayManage && (
        <Form class="row wrap" field={`display-name/${workspace.name}/${name}`} online submit={setDisplayName}>
          <strong>Display name</strong>
          <Field class="grow" name="name" label={`Display name of ${name}`} hint={called} required />
          <button type="submit">Change</button>
          {displayName && (
            <Button class="quiet" online onClick={() => change(() => calls.members.setDisplayName(name, null))}>
              Clear
            </Button>
          )}
        </Form>
      )}
      <div class="row spread">
        <strong>Links and tokens</strong>
        {(self ?? name) === name && (
          <Button aria-label={`New link for ${name}`} onClick={newLink}>
            New link
          </Button>
        )}
      </div>
      {error && <p class="callout">{error}</p>}
      {links?.length === 0 && (
        <p class="muted">There is none, so nobody can sign in as {name}. The operator can make one.</p>
      )}
      <ul class="links">
        {links
          ?.toSorted((a, b) => a.createdAt - b.createdAt)
          .map((link) => (
            <Link key={link.id} workspace={workspace} member={member} link={link} />
          ))}
      </ul>
      {mayManage && (
        <div class="row spread">
          <strong>Membership</strong>
          <Button class="danger" aria-label={`Remove ${name}`} online onClick={remove}>
            Remove
          </Button>
        </div>
      )}
    </div>
  );
}
