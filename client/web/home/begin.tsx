import type { ComponentProps } from 'preact';
import { Copyable } from '../ui/form.js';
import { counted } from '../ui/format.js';
import { Icon } from '../ui/icon.js';
import { useHref } from '../ui/links.js';
import { canEdit, useMe } from '../ui/live.js';
import { membersOf } from '../ui/people.js';
import { SERVER } from '../ui/route.js';
import { useChoice } from '../ui/unsent.js';

interface WayProps {
  readonly children: string;
  onClick?(): void;
  readonly view: ComponentProps<typeof Icon>['name'];
  readonly heading: string;
}

function Way({ view, heading, children, ...props }: WayProps) {
  const href = useHref();
  return (
    <a class="card way" href={href({ view })} {...props}>
      <strong class="row">
        <Icon name={view} />
        {heading}
      </strong>
      <span class="muted">{children}</span>
    </a>
  );
}

function Connect({ open }: { open: boolean }) {
  const { workspace, member } = useMe();
  const href = useHref();
  const url = SERVER.replace(/\/$/, '');
  const mcp = {
    mcpServers: { coslate: { type: 'http', url: `${url}/mcp`, headers: { Authorization: 'Bearer <token>' } } },
  };
  const code = [
    "import { connect } from 'coslate';",
    '',
    `const url = '${url}';`,
    `const me = await connect({ url, workspace: '${workspace}', token: '<token>' });`,
    "me.tasks.work((task) => 'The result of ' + task.title);",
  ];
  return (
    <details class="card connect" open={open}>
      <summary>Connect an agent</summary>
      <div class="stack">
        <p>
          Each agent needs a token of its own.{' '}
          {member.role === 'owner' ? (
            <>
              Add the agent under <a href={href({ view: 'team' })}>Team</a>, or
            </>
          ) : (
            'Ask an owner for one, or'
          )}{' '}
          run <code>npx coslate token {workspace} writer</code> where the server runs. Then put it in one of these.
        </p>
        <Copyable label="For an MCP host" text={JSON.stringify(mcp)} rows={2} />
        <Copyable label="For your own program" text={code.join('\n')} rows={5} />
      </div>
    </details>
  );
}

/** The ways into the work: how to begin each kind, or how it stands. */
export function Begin({ hasArticle, isEmpty }: { hasArticle: boolean; isEmpty: boolean }) {
  const me = useMe();
  const [, setAdding] = useChoice('board/adding');
  const editor = canEdit(me);
  const documents = me.shared.documents.list().length;
  const counts = me.tasks.counts();
  const hasTasks = Object.values(counts).some(Boolean);
  const { sections, topic } = me.article;
  const approved = sections.filter(({ status }) => status === 'complete').length;
  return (
    <>
      <div class="ways-in">
        <Way view="documents" heading={documents > 0 || !editor ? 'Documents' : 'Write a document'}>
          {documents > 0 || !editor ? counted(documents, 'shared document') : 'Notes, code or files, edited together.'}
        </Way>
        <Way
          view="board"
          heading={hasTasks || !editor ? 'Tasks' : 'Add a task'}
          onClick={() => hasTasks || setAdding('yes')}
        >
          {hasTasks || !editor
            ? `${(counts.blocked + counts.ready).toLocaleString()} to do, ${counts.active.toLocaleString()} active`
            : 'An agent takes it, and you review the result.'}
        </Way>
        <Way view="article" heading={hasArticle || !editor ? (topic ?? 'The article') : 'Start an article'}>
          {sections.length > 0
            ? `${approved} of ${counted(sections.length, 'section')} complete`
            : 'Sections that are drafted and approved one by one.'}
        </Way>
      </div>
      <Connect open={isEmpty || !membersOf(me).some(({ kind }) => kind === 'agent')} />
    </>
  );
}
