import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { CoslateError, connect, type Replica } from '../../index.js';
import icon from '../icon.svg';
import { Shell } from '../shell.js';
import { Copyable } from '../ui/copyable.js';
import { MeContext } from '../ui/live.js';
import { messageOf } from '../ui/notices.js';
import { unsentOf, useLeaveWarning } from '../ui/unsent.js';
import { type Route, redirect, SERVER } from './route.js';
import { SignIn } from './sign-ins.js';
import { unsavedText } from './unsaved.js';

const ENDINGS: Partial<Record<string, readonly [string, string]>> = {
  unauthorized: ['This link no longer works', 'It has expired or was revoked. Ask whoever invited you for a new one.'],
  forbidden: ['You no longer have access', 'Ask an owner of the workspace to invite you again.'],
  not_found: ['This workspace is gone', 'It was deleted, or the link names one that does not exist.'],
  closed: ['You were signed out', 'Another tab signed out of this workspace, or lost its access.'],
  stale: [
    'This workspace was replaced',
    'It was created again or restored from a backup, so this copy no longer fits it.',
  ],
  unavailable: ['The server cannot be reached', 'Check your connection, and that the server is running.'],
};
const LOST_ACCESS = ['unauthorized', 'forbidden', 'not_found'];

function Card({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <main class="gate">
      <img src={icon} alt="" width={36} height={36} />
      <h1>{title}</h1>
      {children}
    </main>
  );
}

interface End {
  readonly error: unknown;
  readonly unsaved: string;
  readonly article: string;
}

/** The page is now the only place that holds the unsaved text. */
function Ending({ error, unsaved, article, retry }: End & { retry(): void }) {
  const known = error instanceof CoslateError ? error : undefined;
  const [title, remedy] = ENDINGS[known?.code ?? ''] ?? ['The workspace could not be opened', messageOf(error)];
  useLeaveWarning(unsaved !== '');
  return (
    <Card title={title}>
      <p>{remedy}</p>
      {unsaved && (
        <>
          <p>Some of your edits were not saved. Copy what you need before you leave this page.</p>
          <Copyable label="Unsaved text" text={unsaved} />
          {article && <Copyable label="The article with your edits" text={article} />}
        </>
      )}
      <div class="row">
        {![...LOST_ACCESS, 'closed'].includes(known?.code ?? '') && (
          <button type="button" class="primary" onClick={retry}>
            Try again
          </button>
        )}
        <a class="button" href={SERVER}>
          All workspaces
        </a>
      </div>
    </Card>
  );
}

/** The server says whose token it is before it is kept, so a bad link cannot disturb what this browser holds. */
async function acceptInvitation({ workspace, token, view }: Route): Promise<void> {
  const visitor = await connect({ url: SERVER, workspace, token });
  const member = visitor.member.name;
  await visitor.close();
  new SignIn(workspace, member).remember(token);
  redirect({ workspace, member, view });
}

/** Opens the route's workspace, and explains it when that fails or access ends. */
export function Gate({ route }: { route: Route }) {
  const [signIn] = useState(() =>
    SignIn.all().find(({ workspace, member }) => workspace === route.workspace && member === (route.member || member)),
  );
  const [me, setMe] = useState<Replica>();
  const [ending, setEnding] = useState<End>();
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    const left = new AbortController();
    const { signal } = left;
    const end = (error: unknown, replica?: Replica): void => {
      if (signal.aborted) return;
      if (!route.token && error instanceof CoslateError && LOST_ACCESS.includes(error.code)) void signIn?.forget();
      const writes = unsavedText(error instanceof CoslateError ? error.unsaved : []);
      const unsaved = [writes, ...(replica ? unsentOf(replica).texts.values() : [])].join('\n\n').trim();
      setEnding({ error, unsaved, article: replica?.article.toMarkdown() ?? '' });
    };
    async function open(signIn: SignIn): Promise<void> {
      const { workspace, storage } = signIn;
      const replica = await connect({ url: SERVER, workspace, token: () => signIn.token, storage, signal });
      // Closing hands the replica's client id back. What is unsaved stays in storage.
      const close = (): Promise<void> => replica.close({ timeoutMs: 1000 }).catch(() => {});
      signal.addEventListener('abort', close);
      addEventListener('pagehide', close, { signal });
      addEventListener('pageshow', ({ persisted }) => persisted && location.reload(), { signal });
      // The token is gone once another tab has signed out or lost access. Only this tab can show what it had not saved.
      async function followOtherTabs(): Promise<void> {
        if (signIn.token || replica.status === 'closed') return;
        const lost = await replica.close({ timeoutMs: 500 }).then(
          () => [],
          (error) => (error instanceof CoslateError ? error.unsaved : []),
        );
        if (unsavedText(lost) === '' && unsentOf(replica).texts.size === 0) return signOut(replica, signIn);
        await signIn.forget();
        end(new CoslateError('closed', 'Signed out in another tab.', { unsaved: lost }), replica);
      }
      addEventListener('storage', followOtherTabs, { signal });
      replica.on('error', (error) => {
        if (replica.status === 'closed' && !error.retryable && error.code !== 'closed') end(error, replica);
      });
      setMe(replica);
    }
    setEnding(undefined);
    setMe(undefined);
    if (route.token) acceptInvitation(route).catch(end);
    else if (signIn) open(signIn).catch(end);
    return () => left.abort();
  }, [attempt]);

  if (ending) return <Ending {...ending} retry={() => setAttempt(attempt + 1)} />;
  if (me && signIn)
    return (
      <MeContext.Provider value={me}>
        <Shell route={route} signOut={() => signOut(me, signIn)} />
      </MeContext.Provider>
    );
  if (route.token || signIn)
    return (
      <main class="gate loading" aria-busy="true">
        <p role="status">Opening {route.workspace}…</p>
      </main>
    );
  return (
    <Card title="You need a link to get in">
      <p>This browser is not signed in to “{route.workspace}”. Ask for an invitation, and open its link here.</p>
      <a class="button" href={SERVER}>
        All workspaces
      </a>
    </Card>
  );
}

/** A replica writes its storage as it closes, so each tab clears it afterwards. */
async function signOut(me: Replica, signIn: SignIn): Promise<void> {
  await me.close({ timeoutMs: 500 }).catch(() => {});
  await signIn.forget();
  redirect({});
}
