import { useLayoutEffect, useState } from 'preact/hooks';
import type { Message, NewMessage, Replica } from '../../index.js';
import { Empty } from '../ui/fallbacks.js';
import { Button, Composer } from '../ui/form.js';
import { asText, counted } from '../ui/format.js';
import { Heading } from '../ui/heading.js';
import { useLive, useMe, useOnline } from '../ui/live.js';
import { audienceOf, Byline, membersOf, rosterOf } from '../ui/people.js';
import { useAllUnsent, useChoice } from '../ui/unsent.js';

const TEAM = 'team/';
const EVERYONE = '*';
const PAGE = 100;

function addressed(to: string, content: string): NewMessage {
  if (to === EVERYONE) return { everyone: true, content };
  return to.startsWith(TEAM) ? { team: to.slice(TEAM.length), content } : { to, content };
}

const labelOf = (me: Replica, to: string): string =>
  to === EVERYONE ? 'Everyone' : to.startsWith(TEAM) ? `The team ${to.slice(TEAM.length)}` : me.displayNameOf(to);

/** An agent's unread messages are its work, so a person who looks at them as that agent marks nothing. */
function markRead(me: Replica, which: (message: Message) => boolean = () => true): void {
  if (me.member.kind !== 'human' || document.hidden) return;
  me.inbox.markRead(me.inbox.get({ unread: true }).filter(which));
}

function send(me: Replica, message: NewMessage): void {
  if ('to' in message && !membersOf(me).some(({ name }) => name === message.to))
    throw new Error(`${message.to} is no longer a member, so nothing was sent.`);
  if ('team' in message && !me.partitions.includes(TEAM + message.team))
    throw new Error(`You are no longer in the team ${message.team}, so nothing was sent.`);
  me.queueMessage(message);
  if ('to' in message) markRead(me, ({ from }) => from === message.to);
}

function NewMessageCard() {
  const me = useMe();
  useLive((changed) => rosterOf(me).subscribe(changed));
  const others = membersOf(me).flatMap(({ name }) => (name === me.member.name ? [] : name));
  const audiences = [...others, ...me.partitions.filter((name) => name.startsWith(TEAM)), EVERYONE];
  const [chosen, choose] = useChoice('message/to');
  const begun = useAllUnsent().texts.has('message');
  const to = chosen ?? audiences[0] ?? EVERYONE;
  // From its first letter a message keeps its recipient, even one who has left since.
  useLayoutEffect(() => {
    if (begun) choose(to);
    else if (!audiences.includes(to)) choose(undefined);
  }, [begun, audiences.includes(to)]);
  return (
    <div class="card">
      <label class="row muted recipient">
        To
        <select value={to} onChange={(event) => choose(event.currentTarget.value)}>
          {[...new Set([...audiences, to])].map((one) => (
            <option key={one} value={one}>
              {audiences.includes(one) ? labelOf(me, one) : `${labelOf(me, one)} (gone)`}
            </option>
          ))}
        </select>
      </label>
      <Composer field="message" label="Write a message" action="Send" send={(text) => send(me, addressed(to, text))} />
    </div>
  );
}

function Row({ message, isNew }: { message: Message; isNew: boolean }) {
  const me = useMe();
  const { id, from, time, thread, content } = message;
  const [asked, setAsked] = useState(false);
  const field = `answer/${id}`;
  const answering = useAllUnsent().texts.has(field) || asked;
  function reply(text: string): void {
    send(me, { to: from, thread, replyTo: id, content: text });
    setAsked(false);
  }
  return (
    <li class="message">
      <div class="row">
        <Byline name={from} time={time} />
        <span class="muted clip grow">to {audienceOf(message, me)}</span>
        {isNew && <span class="badge">{me.member.kind === 'human' ? 'New' : 'Unread'}</span>}
        {from !== me.member.name && (
          <Button class="quiet" onClick={() => setAsked(true)}>
            Reply
          </Button>
        )}
      </div>
      <p dir="auto">{asText(content)}</p>
      {answering && (
        <Composer
          field={field}
          focused={asked}
          label={`Reply to ${me.displayNameOf(from)}`}
          action="Send"
          send={reply}
          cancel={() => setAsked(false)}
        />
      )}
    </li>
  );
}

export function Messages() {
  const me = useMe();
  useLive((changed) => me.inbox.subscribe(changed));
  const online = useOnline();
  const messages = me.inbox.get({ sent: true });
  const { queued } = me.inbox;
  const unread = me.inbox.get({ unread: true });
  // Opening the view reads what is there. What comes later stays unread until it is answered, or the view is left.
  const [foundUnread] = useState(() => new Set(unread.map(({ id }) => id)));
  const [limit, setLimit] = useState(Math.max(PAGE, unread.length));
  useLayoutEffect(() => {
    markRead(me);
    return () => {
      try {
        markRead(me);
      } catch {
        // The view also goes when the replica closes, and then nothing is to be marked.
      }
    };
  }, []);

  return (
    <>
      <Heading title="Messages">A message reaches only those it is addressed to.</Heading>
      {me.member.kind === 'agent' && (
        <p class="callout">You are signed in as an agent. Reading here leaves its messages unread for it.</p>
      )}
      <NewMessageCard />
      {me.member.kind === 'human' && unread.length > 0 && (
        <div class="row spread">
          <strong role="status">{counted(unread.length, 'new message')}</strong>
          <Button class="quiet" onClick={() => markRead(me)}>
            Mark as read
          </Button>
        </div>
      )}
      {messages.length + queued.length === 0 && (
        <Empty title="No messages yet">Ask an agent something. Its answer appears here.</Empty>
      )}
      <ul class="rows">
        {queued.toReversed().map((message, index) => (
          <li key={queued.length - index} class="message">
            <div class="row">
              <Byline name={me.member.name} />
              <span class="muted clip grow">to {audienceOf(message, me)}</span>
              <span class="tag" title="It is kept on this device, and sent as soon as the server can be reached.">
                {online ? 'Sending…' : 'Queued'}
              </span>
            </div>
            <p dir="auto">{asText(message.content)}</p>
          </li>
        ))}
        {messages
          .slice(-limit)
          .toReversed()
          .map((message) => (
            <Row key={message.id} message={message} isNew={!message.read || foundUnread.has(message.id)} />
          ))}
      </ul>
      {messages.length > limit && <Button onClick={() => setLimit(limit + PAGE)}>Show earlier</Button>}
    </>
  );
}
