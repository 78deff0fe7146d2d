import type { Member } from '../../index.js';
import { Field, Form } from '../ui/form.js';
import { IconButton } from '../ui/icon.js';
import { useAnswer } from '../ui/live.js';
import { Menu } from '../ui/menu.js';
import { ask } from '../ui/notices.js';
import { checkedName, type Managed } from './managed.js';

/** Every team for an owner or the operator, and their own for other members. */
export function Teams({ workspace, members }: { workspace: Managed; members: readonly Member[] }) {
  const { calls, change, mayManage, version } = workspace;
  const { value: teams, error } = useAnswer(
    (signal) => calls.teams.list({ all: mayManage, signal }),
    [version, mayManage],
  );

  async function create(value: (name: string) => string): Promise<void> {
    const name = checkedName(value('name'));
    if (teams?.some((team) => team.name === name)) throw new Error(`There is already a team “${name}”.`);
    await calls.teams.add(name, []);
    workspace.refresh();
  }

  async function erase(team: string): Promise<void> {
    const body = (
      <p>The team’s documents, notes and messages are erased for good. Its members stay in the workspace.</p>
    );
    if (await ask({ title: `Delete the team ${team}?`, body, action: 'Delete' }))
      await change(() => calls.teams.delete(team));
  }

  const displayNames = new Map(members.map(({ name, displayName }) => [name, displayName]));
  const called = (name: string): string => displayNames.get(name) ?? name;

  if (!mayManage && !teams?.length) return null;
  return (
    <>
      <h2>Teams</h2>
      <p class="muted">A team has documents, notes and messages that only its members read.</p>
      {error && <p class="callout">{error}</p>}
      <ul class="rows teams">
        {teams?.map(({ name: team, members: inside }) => {
          const outside = members.filter(({ name }) => !inside.includes(name));
          return (
            <li key={team} class="row" aria-label={`Team ${team}`}>
              <div class="row wrap grow">
                <strong class="clip">{team}</strong>
                {inside.length === 0 && <span class="muted">No members yet</span>}
                {inside.map((name) => (
                  <span key={name} class="tag chip">
                    <bdi class="clip">{called(name)}</bdi>
                    {mayManage && (
                      <IconButton
                        icon="close"
                        label={`Take ${called(name)} out of ${team}`}
                        onClick={() => change(() => calls.teams.remove(team, [name]))}
                      />
                    )}
                  </span>
                ))}
              </div>
              {mayManage && outside.length > 0 && (
                <Menu
                  label={`Add a member to ${team}`}
                  items={outside.map(({ name }) => [called(name), () => change(() => calls.teams.add(team, [name]))])}
                >
                  Add
                </Menu>
              )}
              {mayManage && <Menu label={`More for ${team}`} items={[['Delete team…', () => erase(team)]]} />}
            </li>
          );
        })}
      </ul>
      {mayManage && (
        <Form class="row" field={`team/${workspace.name}`} online submit={create}>
          <Field class="grow" name="name" label="Name of the new team" hint="New team" required />
          <button type="submit">Create team</button>
        </Form>
      )}
    </>
  );
}
