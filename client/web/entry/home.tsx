import { useEffect, useState } from 'preact/hooks';
import { type Admin, createAdmin } from '../../index.js';
import icon from '../icon.svg';
import { attempt } from '../ui/notices.js';
import { Heading, onFields } from '../views/frame.js';
import { Administration } from './administration.js';
import { hrefOf, SERVER } from './route.js';
import { SignIn } from './sign-ins.js';

export function Home() {
  // The admin key reads everything, so it is never stored.
  const [admin, setAdmin] = useState<Admin>();
  const signIns = SignIn.all();
  useEffect(() => {
    document.title = 'Coslate';
  }, []);
  const unlock = onFields((field) =>
    attempt(async () => {
      const candidate = createAdmin({ url: SERVER, adminKey: field('key') });
      await candidate.listWorkspaces();
      setAdmin(candidate);
    }),
  );
  return (
    <main class="sheet home">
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
          <button type="button" class="quiet" onClick={() => setAdmin(undefined)}>
            Lock
          </button>
        )}
      </div>
      {admin ? (
        <Administration admin={admin} />
      ) : (
        <>
          <p class="muted">The admin key is in the server’s data folder. This page holds it only until you leave.</p>
          <form class="row" onSubmit={unlock}>
            <input
              class="grow"
              name="key"
              type="password"
              aria-label="Admin key"
              placeholder="Admin key"
              required
              autocomplete="off"
            />
            <button type="submit">Unlock</button>
          </form>
        </>
      )}
    </main>
  );
}
