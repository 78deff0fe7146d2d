import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { AdminWorkspace, ChatContent, ChatMessage, Frozen, Message, Step, ToolCall } from '../../index.js';
import { Button, Copyable } from '../ui/form.js';
import { asText, counted, spoken, Time } from '../ui/format.js';
import { useAnswer } from '../ui/live.js';
import { audienceOf } from '../ui/people.js';

interface Props {
  readonly call: AdminWorkspace['call'];
  readonly member: string;
  readonly thread: string;
}

const PAGE = 50;
/** Each thread costs a request. Any other shows its unanswered calls once it is chosen. */
const THREADS_SCANNED = 50;

interface Page {
  readonly rows: readonly ComponentChildren[];
  readonly more: boolean;
}

/** A list that grows a page at a time. `load` gives its first `limit` rows. */
function Listing({ none, load }: { none: string; load(limit: number, signal: AbortSignal): Promise<Page> }) {
  const [limit, setLimit] = useState(PAGE);
  const { value, error } = useAnswer((signal) => load(limit, signal), [limit]);
  if (!value) return error ? <p class="callout">{error}</p> : <p class="empty">Loading…</p>;
  return (
    <>
      {value.rows.length === 0 && <p class="empty">{none}</p>}
      <ul class="rows">
        {value.rows.map((row, index) => (
          <li key={index}>{row}</li>
        ))}
      </ul>
      {value.more && <Button onClick={() => setLimit(limit * 2)}>Show more</Button>}
    </>
  );
}

const item = (head: ComponentChildren, text: string, time?: number) => (
  <>
    <p class="row spread muted">
      <span>{head}</span>
      {time !== undefined && <Time at={time} />}
    </p>
    <p class="words" dir="auto">
      {text}
    </p>
  </>
);

const callText = ({ function: { name, arguments: input } }: Frozen<ToolCall>): string => `${name}(${input})`;

const wordsOf = (content: Frozen<ChatContent> | null | undefined): string =>
  typeof content === 'string'
    ? content
    : (content ?? []).map((part) => (typeof part.text === 'string' ? part.text : `[${part.type}]`)).join('\n');

function turn(message: Frozen<ChatMessage>, pending: readonly Frozen<ToolCall>[]) {
  const calls = (message.role === 'assistant' && message.tool_calls) || [];
  return (
    <>
      {item(message.role === 'tool' ? 'Tool result' : spoken(message.role), wordsOf(message.content))}
      {calls.map((one) => (
        <p key={one.id}>
          <code>{callText(one)}</code> {pending.some(({ id }) => id === one.id) && <span class="tag">Unanswered</span>}
        </p>
      ))}
    </>
  );
}

const progress = ({ text, status, note }: Step): string => `${text}: ${status}${note ? ` (${note})` : ''}`;

function Prompt({ call, member, thread }: Props) {
  const { value, error } = useAnswer(
    (signal) => call('context.build', { member, thread: thread === 'main' ? undefined : thread }, { signal }),
    [],
  );
  if (!value) return error ? <p class="callout">{error}</p> : <p class="empty">Loading…</p>;
  const { text, at, omitted } = value;
  const label = `Revision ${at}${omitted.length > 0 ? `, ${counted(omitted.length, 'part')} left out` : ''}`;
  return <Copyable label={label} text={text} />;
}

/** Reads pages of an operation that gives at most `PAGE` rows at a time. */
async function upTo<T>(limit: number, next: (sofar: readonly T[]) => Promise<readonly [readonly T[], boolean]>) {
  const all: T[] = [];
  for (;;) {
    const [rows, more] = await next(all);
    all.push(...rows);
    if (!more || all.length >= limit) return { all, more };
  }
}

const TABS: Readonly<Record<string, (props: Props) => ComponentChildren>> = {
  Prompt: (props) => <Prompt {...props} />,
  Conversation: ({ call, member, thread }) => (
    <Listing
      none="This thread is empty."
      load={async (last, signal) => {
        const { messages, pending } = await call('conversation.get', { member, thread, last }, { signal });
        const turns = messages.filter(({ role }) => role !== 'tool').length;
        return { rows: messages.map((message) => turn(message, pending)), more: turns >= last };
      }}
    />
  ),
  Notes: ({ call, member }) => (
    <Listing
      none="No private notes."
      load={async (limit, signal) => {
        const { all, more } = await upTo<ComponentChildren>(limit, async ({ length: from }) => {
          const page = await call('memory.list', { partition: `private/${member}`, from, limit: PAGE }, { signal });
          const rows = page.notes.map(({ tags, text, time, supersededBy }) =>
            item(`${tags.join(', ') || 'Note'}${supersededBy ? ' (superseded)' : ''}`, text, time),
          );
          return [rows, page.next < page.length];
        });
        return { rows: all, more };
      }}
    />
  ),
  Messages: ({ call, member }) => (
    <Listing
      none="No messages."
      load={async (limit, signal) => {
        const { all, more } = await upTo<Message>(limit, async (sofar) => {
          const after = sofar.at(-1)?.revision;
          const page = await call('inbox.list', { member, sent: true, after, limit: PAGE }, { signal });
          return [page.messages, page.more];
        });
        const head = (one: Message) => `${one.from} to ${audienceOf(one)}${one.read ? '' : ' · unread'}`;
        return { rows: all.map((one) => item(head(one), asText(one.content), one.time)), more };
      }}
    />
  ),
  Goals: ({ call, member }) => (
    <Listing
      none="No goals."
      load={async (limit, signal) => {
        const { goals } = await call('goal.list', { member }, { signal });
        const rows = goals.slice(0, limit).map((goal) => item(progress(goal), goal.steps.map(progress).join('\n')));
        return { rows, more: goals.length > limit };
      }}
    />
  ),
  Observations: ({ call, member }) => (
    <Listing
      none="No observations."
      load={async (last, signal) => {
        const { observations } = await call('observation.list', { member, last }, { signal });
        const rows = observations.map(({ source = 'Seen', content, time }) => item(source, asText(content), time));
        return { rows: rows.toReversed(), more: rows.length === last };
      }}
    />
  ),
};

/** What a member keeps to itself, read with the admin key. It only reads, so nothing is marked and nobody shows as online. */
export function MemberContext({ call, member }: Omit<Props, 'thread'>) {
  const [tab, setTab] = useState('Prompt');
  const [thread, setThread] = useState('main');
  const { value } = useAnswer(async (signal) => {
    const read = (thread?: string) => call('conversation.get', { member, thread, last: 1 }, { signal });
    const { threads } = await read();
    const waiting = threads
      .slice(0, THREADS_SCANNED)
      .map(async (thread) => (await read(thread)).pending.map((call) => ({ thread, call })));
    return { threads: [...new Set(['main', ...threads])], unanswered: (await Promise.all(waiting)).flat() };
  }, []);
  const { threads = [], unanswered = [] } = value ?? {};
  return (
    <div class="stack member-context">
      <div class="row wrap spread">
        <div class="tabs">
          {Object.keys(TABS).map((name) => (
            <Button key={name} class="quiet" aria-pressed={name === tab} onClick={() => setTab(name)}>
              {name}
            </Button>
          ))}
        </div>
        {threads.length > 1 && ['Prompt', 'Conversation'].includes(tab) && (
          <select aria-label="Thread" value={thread} onChange={({ currentTarget }) => setThread(currentTarget.value)}>
            {threads.map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        )}
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which must work from the keyboard too. */}
      <section key={`${tab}/${thread}`} class="stack" aria-label={tab} tabIndex={0}>
        {unanswered.length > 0 && tab === 'Prompt' && (
          <div class="callout unanswered">
            <strong>{counted(unanswered.length, 'tool call')} without a result</strong>
            {unanswered.map(({ thread, call }) => (
              <p key={`${thread}/${call.id}`} class="clip">
                <code>{callText(call)}</code> in {thread}
              </p>
            ))}
          </div>
        )}
        {TABS[tab]?.({ call, member, thread })}
      </section>
    </div>
  );
}
