import { useEffect, useMemo, useState } from 'preact/hooks';
import { type ConnectOptions, CoslateError, connect, type Replica } from '../../index.js';
import { Shell } from '../shell/shell.js';
import { MeContext } from '../ui/live.js';
import { ask, messageOf } from '../ui/notices.js';
import { tabStorage } from '../ui/preferences.js';
import { type Route, redirect, SERVER } from '../ui/route.js';
import { Unsent, UnsentContext, unsavedText } from '../ui/unsent.js';
import { type End, Ending, isFinal, NeedsLink, Waiting } from './ending.js';
import { SignIn } from './sign-ins.js';

const PATIENT_MS = 60_000;

/** Keeps trying a server that cannot be reached, and calls `waiting` once that is known. */
async function connectPatiently(options: Omit<ConnectOptions, 'url'>, waiting: () => void): Promise<Replica> {
  for (let timeoutMs: number | undefined; ; timeoutMs = PATIENT_MS) {
    try {
      return await connect({ ...options, url: SERVER, timeoutMs });
    } catch (error) {
      if (!(error instanceof CoslateError && error.retryable)) throw error;
      waiting();
    }
  }
}

/** A replica writes its storage as it closes, so each tab clears it afterwards. */
async function signOut(me: Replica, signIn: SignIn): Promise<void> {
  await me.close({ timeoutMs: 500 }).catch(() => {});
  await signIn.forget();
  redirect({});
}

function confirmSigningOut(me: Replica, unsent: Unsent): Promise<boolean> {
  const body = (
    <>
      {me.hasUnsaved && (
        <p>Some of your edits have not reached the server. Signing out deletes them from this device.</p>
      )}
      {unsent.texts.size > 0 && <p>You have typed something and not sent it. Signing out deletes it.</p>}
      <p>This removes the workspace from this browser. You will need a link to come back.</p>
    </>
  );
  return ask({ title: 'Sign out?', body, action: 'Sign out' });
}

/** The address holds neither an invitation that waits nor why access ended, so the tab keeps both for a reload. */
const keyOf = (what: 'invitation' | 'ending', { workspace, member }: Route): string =>
  `coslate/${what}/${workspace}/${member}`;

/** Opens the route's workspace, and explains it when that fails or access ends. */
export function Gate({ route }: { route: Route }) {
  const token = route.token || (tabStorage.get(keyOf('invitation', route)) ?? '');
  return <Opening key={token} route={{ ...route, token }} />;
}

function Opening({ route }: { route: Route }) {
  const { workspace, token: invitation } = route;
  const [invitationKey, endingKey] = [keyOf('invitation', route), keyOf('ending', route)];
  const [signIn] = useState(() =>
    SignIn.all().find(
      (one) => !invitation && one.workspace === workspace && one.member === (route.member || one.member),
    ),
  );
  const [me, setMe] = useState<Replica>();
  const [waiting, setWaiting] = useState(false);
  const [ending, setEnding] = useState<End | undefined>(() =>
    invitation || signIn ? undefined : (JSON.parse(tabStorage.get(endingKey) ?? 'null') ?? undefined),
  );
  const [attempt, setAttempt] = useState(0);
  const unsent = useMemo(() => new Unsent(signIn?.key), [attempt]);

  useEffect(() => {
    const left = new AbortController();
    const { signal } = left;
    const wait = (): void => setWaiting(true);

    function end(error: unknown): void {
      if (signal.aborted) return;
      const { code = '', unsaved: writes = [] } = error instanceof CoslateError ? error : {};
      const unsaved = [unsavedText(writes), ...unsent.texts.values()].join('\n\n').trim();
      const found = { code, message: messageOf(error), unsaved };
      if (isFinal(code)) {
        void signIn?.forget();
        tabStorage.delete(invitationKey);
        tabStorage.set(endingKey, JSON.stringify(found));
      }
      setEnding(found);
    }

    /** Every link inside names the member. An address that did not would open the workspace anew at the first step. */
    function enterAs({ member }: SignIn): void {
      const { token: _, ...place } = route;
      if (!signal.aborted) redirect({ ...place, member });
    }

    /** The server says whose token it is before it is kept, so a bad link cannot disturb what this browser holds. */
    async function accept(token: string): Promise<void> {
      tabStorage.set(invitationKey, token);
      let known = SignIn.all().find((one) => one.workspace === workspace && one.token === token);
      if (!known) {
        const invited = await connectPatiently({ workspace, token, signal }, wait);
        known = new SignIn(workspace, invited.member.name);
        await invited.close();
        known.remember(token);
      }
      tabStorage.delete(invitationKey);
      enterAs(known);
    }

    async function open(signIn: SignIn): Promise<void> {
      tabStorage.delete(endingKey);
      const { storage } = signIn;
      const replica = await connectPatiently({ workspace, token: () => signIn.token, storage, signal }, wait);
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
        if (unsavedText(lost) === '' && unsent.texts.size === 0) return signOut(replica, signIn);
        end(new CoslateError('closed', 'Signed out in another tab.', { unsaved: lost }));
      }
      addEventListener('storage', followOtherTabs, { signal });
      replica.on('error', (error) => {
        if (replica.status === 'closed' && !error.retryable && error.code !== 'closed') end(error);
      });
      setMe(replica);
    }

    if (invitation) accept(invitation).catch(end);
    else if (signIn && !route.member) enterAs(signIn);
    else if (signIn) open(signIn).catch(end);
    return () => left.abort();
  }, [attempt]);

  function retry(): void {
    setEnding(undefined);
    setMe(undefined);
    setWaiting(false);
    setAttempt(attempt + 1);
  }

  if (ending) return <Ending {...ending} retry={retry} />;
  if (me && signIn) {
    const leave = async (): Promise<void> =>
      void ((await confirmSigningOut(me, unsent)) && (await signOut(me, signIn)));
    return (
      <MeContext.Provider value={me}>
        <UnsentContext.Provider value={unsent}>
          <Shell route={route} signOut={leave} />
        </UnsentContext.Provider>
      </MeContext.Provider>
    );
  }
  if (waiting) return <Waiting route={route} invited={!signIn} />;
  if (!invitation && !signIn) return <NeedsLink workspace={workspace} />;
  return (
    <main class="stack gate loading" aria-busy="true">
      <p role="status">Opening {workspace}…</p>
    </main>
  );
}
