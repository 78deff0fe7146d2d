import { useState } from 'preact/hooks';
import type { Admin } from '../../index.js';
import { checkedName } from '../team/managed.js';
import { Roster } from '../team/roster.js';
import { Button, Field, Form } from '../ui/form.js';
import { Time } from '../ui/format.js';
import { useAnswer } from '../ui/live.js';

const PAGE_LENGTH = 50;

export function Administration({ admin }: { admin: Admin }) {
  const [created, setCreated] = useState('');
  const [opened, open] = useState('');
  const [searching, setSearching] = useState(false);
  // `ends` holds the last name of each page before this one.
  const [{ prefix, ends }, show] = useState<{ prefix: string; ends: readonly string[] }>({ prefix: '', ends: [] });
  const after = ends.at(-1);
  const { value: found, error } = useAnswer(
    async (signal) =>
      /^[\w.-]*$/.test(prefix) ? admin.listWorkspaces({ prefix, after, limit: PAGE_LENGTH + 1, signal }) : [],
    [created, prefix, after],
  );
  const workspaces = found?.slice(0, PAGE_LENGTH);
  const end = found && found.length > PAGE_LENGTH ? workspaces?.at(-1)?.name : undefined;
  const paged = end !== undefined || after !== undefined;
  const toggle = (name: string): void => open(name === opened ? '' : name);
  async function create(field: (name: string) => string): Promise<void> {
    await admin.createWorkspace(checkedName(field('name')), { topic: field('topic') || undefined });
    setCreated(field('name'));
    open(field('name'));
    if (prefix || after || workspaces?.length === PAGE_LENGTH) show({ prefix: field('name'), ends: [] });
  }
  return (
    <>
      <Form class="row wrap" field="workspace" submit={create}>
        <Field name="name" class="grow" label="Name of the new workspace" hint="New workspace" required />
        <Field name="topic" class="grow" label="Topic of its article" hint="Topic, for an article" />
        <button type="submit">Create</button>
      </Form>
      {(paged || prefix || searching) && (
        <Field
          type="search"
          label="Find a workspace by the start of its name"
          hint="Find by the start of the name"
          maxLength={128}
          value={prefix}
          onFocus={() => setSearching(true)}
          onInput={({ currentTarget }) => show({ prefix: currentTarget.value.trim(), ends: [] })}
        />
      )}
      {error && <p class="callout">{error}</p>}
      {workspaces?.length === 0 && (
        <p class="muted">{prefix ? `No name starts with “${prefix}”.` : 'This server has no workspaces yet.'}</p>
      )}
      <ul class="rows">
        {workspaces?.map(({ name, updatedAt }) => (
          <li key={name}>
            <div class="row spread">
              <Button class="link clip" aria-expanded={name === opened} onClick={() => toggle(name)}>
                {name}
              </Button>
              <span class="muted nowrap">
                Changed <Time at={updatedAt} />
              </span>
            </div>
            {name === opened && <Roster workspace={admin.workspace(name)} />}
          </li>
        ))}
      </ul>
      {paged && (
        <nav class="row spread" aria-label="Pages of workspaces">
          <Button data-repeats disabled={!after} onClick={() => show({ prefix, ends: ends.slice(0, -1) })}>
            Previous
          </Button>
          <span class="muted">Page {ends.length + 1}</span>
          <Button
            data-repeats
            disabled={!end || end === after}
            onClick={() => end && show({ prefix, ends: [...ends, end] })}
          >
            Next
          </Button>
        </nav>
      )}
    </>
  );
}
