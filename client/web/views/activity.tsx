import { useEffect, useState } from 'preact/hooks';
import type { HistoryEntry } from '../../index.js';
import { Empty } from '../ui/empty.js';
import { useMe } from '../ui/live.js';
import { messageOf } from '../ui/notices.js';
import { Avatar, membersOf } from '../ui/people.js';
import { Time } from '../ui/time.js';
import { type Action, actionOf } from './actions.js';
import { Heading, type ViewProps } from './frame.js';
import { earliestIn } from './pruned.js';

type Line = Action & Pick<HistoryEntry, 'author' | 'time'> & { readonly id: number };

const WINDOW_REVISIONS = 1000;
const SAME_ACTION_MS = 5 * 60_000;

export function Activity({ goTo }: ViewProps) {
  const me = useMe();
  const [since, setSince] = useState(Math.max(0, me.revision - WINDOW_REVISIONS));
  const [earliest, setEarliest] = useState(0);
  const [member, setMember] = useState('');
  const [{ lines, error }, setFeed] = useState<{ lines?: readonly Line[]; error?: string }>({});

  useEffect(() => {
    const left = new AbortController();
    const { signal } = left;
    const all: Line[] = [];
    /** Typing makes a change per keystroke, so a member who goes on with one thing keeps one line. */
    const latest = new Map<string, Line>();
    let frame = 0;
    const add = (entry: HistoryEntry): void => {
      const action = actionOf(entry, me.article);
      if (!action) return;
      const last = latest.get(entry.author);
      const same = last?.verb === action.verb && last.object === action.object && last.detail === action.detail;
      if (same && entry.time - last.time < SAME_ACTION_MS) return;
      const line = { ...action, author: entry.author, time: entry.time, id: all.length };
      latest.set(line.author, line);
      all.push(line);
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(show);
    };
    const show = (): unknown => signal.aborted || setFeed({ lines: all.toReversed() });
    async function follow(): Promise<void> {
      const until = me.revision;
      const filter = { member: member || undefined, signal };
      for await (const entry of me.history({ ...filter, since, until })) add(entry);
      show();
      for await (const entry of me.history({ ...filter, since: until, follow: true })) add(entry);
    }
    follow().catch((cause) => {
      const start = earliestIn(cause);
      if (start !== undefined && start > since) {
        setEarliest(start);
        setSince(start);
      } else if (!signal.aborted) setFeed({ error: messageOf(cause) });
    });
    return () => left.abort();
  }, [since, member]);

  return (
    <>
      <div class="row spread">
        <Heading title="Activity">Who did what, newest first.</Heading>
        <select aria-label="Whose activity" value={member} onChange={(event) => setMember(event.currentTarget.value)}>
          <option value="">Everyone</option>
          {membersOf(me).map(({ name }) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </div>
      {error && <p class="callout">{error}</p>}
      {!lines && !error && <Empty title="Loading…" />}
      {lines?.length === 0 && <Empty title="Nothing lately">Changes appear here as they happen.</Empty>}
      <ol class="feed">
        {lines?.map(({ id, author, time, verb, object, section, detail }) => (
          <li key={id}>
            <Avatar name={author} />
            <div class="grow">
              <strong>{author}</strong> <span class="muted">{verb}</span>{' '}
              {section ? (
                <button type="button" class="link" onClick={() => goTo(section)}>
                  {object}
                </button>
              ) : (
                object
              )}
              {detail && <p class="muted clip">{detail}</p>}
            </div>
            <Time at={time} />
          </li>
        ))}
      </ol>
      {lines && since > earliest && (
        <button
          type="button"
          onClick={() => setSince(Math.max(earliest, since - Math.max(WINDOW_REVISIONS, me.revision - since)))}
        >
          Show earlier
        </button>
      )}
    </>
  );
}
