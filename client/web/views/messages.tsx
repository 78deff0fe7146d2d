import { useEffect, useState } from 'preact/hooks';
import type { Message, NewMessage } from '../../index.js';
import { Composer } from '../ui/composer.js';
import { Empty } from '../ui/empty.js';
import { useLive, useMe, useOnline } from '../ui/live.js';
import { Byline, membersOf } from '../ui/people.js';
import { asText } from '../ui/words.js';
import { Heading } from './frame.js';

const TEAM = 'team/';
const EVERYONE = '*';
const PAGE = 100;

const audience = ({ to, team }: Message): string => (team ? `the team ${team}` : (to?.join(', ') ?? 'everyone'));

function addressed(to: string, content: string): NewMessage {
  if (to === EVERYONE) return { everyone: true, content };
  return to.startsWith(TEAM) ? { team: to.slice(TEAM.length), content } : { to, content };
}

export function Messages() {
  const me = useMe();
  useLive((changed) => me.inbox.subscribe(changed));
  const online = useOnline();
  const messages = me.inbox.get({ sent: true });
  const others = membersOf(me).filter(({ name }) => name !== me.member.name);
  const [to, setTo] = useState(others[0]?.name ?? EVERYONE);
  const [answering, setAnswering] = useState<string>();
  const [limit, setLimit] = useState(PAGE);
  useEffect(() => {
    me.inbox.markRead();
  }, [messages.length]);

  return (
    <>
      <Heading title="Messages">A message reaches only those it is addressed to.</Heading>
      <div class="card">
        <label class="row muted">
          To
          <select value={to} onChange={(event) => setTo(event.currentTarget.value)}>
            {others.map(({ name }) => (
              <option key={name}>{name}</option>
            ))}
            {me.partitions
              .filter((name) => name.startsWith(TEAM))
              .map((name) => (
                <option key={name} value={name}>
                  The team {name.slice(TEAM.length)}
                </option>
              ))}
            <option value={EVERYONE}>Everyone</option>
          </select>
          {!online && 'It will be sent once you are back online, if this tab stays open.'}
        </label>
        <Composer field="message" label="Write a message" action="Send" send={(text) => me.send(addressed(to, text))} />
      </div>
      {messages.length === 0 && <Empty title="No messages yet">Ask an agent something. Its answer appears here.</Empty>}
      <ul class="rows">
        {messages
          .slice(-limit)
          .toReversed()
          .map((message) => (
            <li key={message.id} class="message">
              <div class="row">
                <Byline name={message.from} time={message.time} />
                <span class="muted clip grow">to {audience(message)}</span>
                {message.from !== me.member.name && (
                  <button type="button" class="quiet" onClick={() => setAnswering(message.id)}>
                    Reply
                  </button>
                )}
              </div>
              <p>{asText(message.content)}</p>
              {answering === message.id && (
                <Composer
                  field={`answer/${message.id}`}
                  focused
                  label={`Reply to ${message.from}`}
                  action="Send"
                  send={(text) => me.reply(message, text).then(() => setAnswering(undefined))}
                  cancel={() => setAnswering(undefined)}
                />
              )}
            </li>
          ))}
      </ul>
      {messages.length > limit && (
        <button type="button" onClick={() => setLimit(limit + PAGE)}>
          Show earlier
        </button>
      )}
    </>
  );
}
