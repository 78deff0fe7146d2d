import type { ComponentChildren } from 'preact';
import { Button, Copyable } from '../ui/form.js';
import icon from '../ui/icon.svg';
import { hrefOf, type Route, SERVER } from '../ui/route.js';
import { useLeaveWarning } from '../ui/unsent.js';
import { SignIn } from './sign-ins.js';

const REASONS: Partial<Record<string, readonly [string, string]>> = {
  unauthorized: ['This link no longer works', 'It has expired or was revoked. Ask whoever invited you for a new one.'],
  forbidden: ['You no longer have access', 'Ask an owner of the workspace to invite you again.'],
  not_found: ['This workspace is gone', 'It was deleted, or the link names one that does not exist.'],
  closed: ['You were signed out', 'Another tab signed out of this workspace, or lost its access.'],
  stale: [
    'This workspace was replaced',
    'It was created again or restored from a backup, so this copy no longer fits it.',
  ],
};

/** The error codes after which trying again cannot help. */
export const isFinal = (code: string): boolean => ['unauthorized', 'forbidden', 'not_found', 'closed'].includes(code);

export interface End {
  readonly code: string;
  readonly message: string;
  readonly unsaved: string;
}

function Card({ title, action, children }: { title: string; action?: ComponentChildren; children: ComponentChildren }) {
  return (
    <main class="stack gate">
      <img src={icon} alt="" width={36} height={36} />
      <h1>{title}</h1>
      {children}
      <div class="row wrap">
        {action}
        <a class="button" href={SERVER}>
          All workspaces
        </a>
      </div>
    </main>
  );
}

/** This tab is now the only place that holds the unsaved text. */
export function Ending({ code, message, unsaved, retry }: End & { retry(): void }) {
  const [title, remedy] = REASONS[code] ?? ['The workspace could not be opened', message];
  useLeaveWarning(unsaved !== '');
  const again = !isFinal(code) && (
    <Button class="primary" onClick={retry}>
      Try again
    </Button>
  );
  return (
    <Card title={title} action={again}>
      <p>{remedy}</p>
      {unsaved && (
        <>
          <p>Some of what you typed was not saved. Copy what you need before you close this tab.</p>
          <Copyable label="Unsaved text" text={unsaved} />
        </>
      )}
    </Card>
  );
}

/** An invitation's member is known only to the server, so the browser's own sign-ins are offered meanwhile. */
export function Waiting({ route, invited }: { route: Route; invited: boolean }) {
  const { token: _, ...place } = route;
  const meanwhile = SignIn.all()
    .filter(({ workspace }) => invited && workspace === route.workspace)
    .map(({ member }) => (
      <a key={member} class="button" href={hrefOf({ ...place, member })}>
        <span class="clip">Work offline as {member}</span>
      </a>
    ));
  return (
    <Card title="The server cannot be reached" action={meanwhile}>
      <p role="status">
        {invited && 'This tab keeps your invitation. '}
        {route.workspace} opens by itself as soon as the server is back.
      </p>
    </Card>
  );
}

export function NeedsLink({ workspace }: { workspace: string }) {
  return (
    <Card title="You need a link to get in">
      <p>This browser is not signed in to “{workspace}”. Ask for an invitation, and open its link here.</p>
    </Card>
  );
}
