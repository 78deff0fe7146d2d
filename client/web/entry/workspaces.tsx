import { useEffect, useMemo, useState } from 'preact/hooks';
import { type Admin, createAdmin } from '../../index.js';
import { Button, Field, Form } from '../ui/form.js';
import { Heading } from '../ui/heading.js';
import icon from '../ui/icon.svg';
import { hrefOf, SERVER } from '../ui/route.js';
import { Unsent, UnsentContext } from '../ui/unsent.js';
import { Administration } from './administration.js';
import { SignIn } from './sign-ins.js';

/** What the page shows outside any workspace: those that this browser is signed in to, and the administration. */
export function Workspaces() {
  // The admin key reads everything, so it is never stored.
  const [admin, setAdmin] = useState<Admin>();
  // Locking also forgets the links that were made with the key.
  const unsent = useMemo(() => new Unsent(), [admin]);
  const signIns = SignIn.all();
  useEffect(() => {
    document.title = 'Coslate';
  }, []);
  async function unlock(field: (name: string) => string): Promise<void> {
    const candidate = createAdmin({ url: SERVER, adminKey: field('key') });
    await candidate.listWorkspaces({ limit: 1 });
    setAdmin(candidate);
  }
  return (
    <main class="stack sheet home">
      <img src={icon} alt="" width={36} height={36} />
      <Heading title="Coslate">Shared memory for teams of agents and people.</Heading>
      <h2>Your workspaces</h2>
      {signIns.length === 0 && (
        <p class="muted">
          Open an invitation link to join one. To make a link, run{' '}
          <code>coslate invite &lt;workspace&gt; &lt;name&gt;</code>.
        </p>
      )}
      <ul class="rows">
        {signIns.map(({ key, workspace, member }) => (
          <li key={key} class="row spread">
            <a class="link clip" href={hrefOf({ workspace, member })}>
              {workspace}
            </a>
            <span class="muted clip">as {member}</span>
          </li>
        ))}
      </ul>
      <div class="row spread">
        <h2>Administration</h2>
        {admin && (
          <Button class="quiet" onClick={() => setAdmin(undefined)}>
            Lock
          </Button>
        )}
      </div>
      {admin ? (
        <UnsentContext.Provider value={unsent}>
          <Administration admin={admin} />
        </UnsentContext.Provider>
      ) : (
        <>
          <p class="muted">The admin key is in the server’s data folder. This page holds it only until you leave.</p>
          <Form class="row" field="unlock" submit={unlock}>
            <Field class="grow" name="key" type="password" label="Admin key" required />
            <button type="submit">Unlock</button>
          </Form>
        </>
      )}
    </main>
  );
}
