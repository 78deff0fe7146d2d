import { useEffect, useState } from 'preact/hooks';
import type { HistoryEntry } from '../../index.js';
import { Empty } from '../ui/fallbacks.js';
import { Button } from '../ui/form.js';
import { Time } from '../ui/format.js';
import { Heading } from '../ui/heading.js';
import { useHref } from '../ui/links.js';
import { useMe } from '../ui/live.js';
import { messageOf } from '../ui/notices.js';
import { Avatar, isServer, membersOf, nameOf, Who } from '../ui/people.js';
import { ActivityLog, type Line } from './activity-log.js';
import { Changes, Parts, TargetLink } from './changes.js';
import { earliestIn } from './earliest.js';
import { goBack, mayGoBack } from './going-back.js';

const WINDOW_REVISIONS = 1000;
const PAGE = 100;

function Row({ line, log }: { line: Line; log: ActivityLog }) {
  const me = useMe();
  const href = useHref();
  const { author, time, verb, target, detail, changes, parts, partition } = line;
  const before = line.revision - 1;
  const isOnTasks = (parts ?? [line]).every((one) => one.target.kind === 'task');
  const isRevertible = before > 0 && !line.lasting && mayGoBack(me, partition) && !isServer(author);
  return (
    <li>
      <Avatar name={author} />
      <div class="grow">
        <strong>
          <Who name={author} />
        </strong>{' '}
        <span class="muted">{verb}</span> <TargetLink target={log.labelled(target)} />
        {detail && (
          <p class="muted said" dir="auto">
            {detail}
          </p>
        )}
        <Changes changes={changes} />
        {parts && <Parts parts={parts.map((part) => ({ ...part, target: log.labelled(part.target) }))} />}
      </div>
      <div class="row ways">
        {isRevertible && (
          <Button
            class="link muted"
            online
            title={`Revert ${nameOf(me, author)} from here`}
            onClick={() => goBack(me, partition, before, author, isOnTasks)}
          >
            Revert…
          </Button>
        )}
        <a class="link muted" href={href({ view: 'history', partition, revision: `${Math.max(before, 1)}`, author })}>
          History
        </a>
        <Time at={time} />
      </div>
    </li>
  );
}

export function Activity() {
  const me = useMe();
  const [since, setSince] = useState(Math.max(0, me.revision - WINDOW_REVISIONS));
  const [earliest, setEarliest] = useState(0);
  const [most, setMost] = useState(PAGE);
  const [member, setMember] = useState('');
  const [{ log, error }, setShown] = useState<{ log?: ActivityLog; error?: string }>({});
  const [authors] = useState(new Set<string>());

  useEffect(() => {
    const left = new AbortController();
    const { signal } = left;
    const log = new ActivityLog();
    const heard: HistoryEntry[] = [];
    function show(): void {
      if (signal.aborted) return;
      log.add(heard.splice(0));
      setShown({ log });
    }
    async function follow(): Promise<void> {
      const until = me.revision;
      const filter = { member: member || undefined, signal };
      for await (const entry of me.history({ ...filter, since, until })) heard.push(entry);
      show();
      // A page of history has whole commits, and all of it is handed over before any timer runs.
      for await (const entry of me.history({ ...filter, since: until, follow: true }))
        if (heard.push(entry) === 1) setTimeout(show);
    }
    follow().catch((cause) => {
      const start = earliestIn(cause);
      if (start !== undefined && start > since) {
        setEarliest(start);
        setSince(start);
      } else if (!signal.aborted) setShown({ error: messageOf(cause) });
    });
    return () => left.abort();
  }, [since, member]);

  const lines = log?.lines ?? [];
  for (const { name } of membersOf(me)) authors.add(name);
  for (const { author } of lines) authors.add(author);
  function showEarlier(): void {
    setMost(Math.min(most, lines.length) + PAGE);
    if (lines.length <= most) setSince(Math.max(earliest, since - Math.max(WINDOW_REVISIONS, me.revision - since)));
  }

  return (
    <>
      <div class="row spread">
        <Heading title="Activity">Who did what, newest first.</Heading>
        <select aria-label="Whose activity" value={member} onChange={(event) => setMember(event.currentTarget.value)}>
          <option value="">Everyone</option>
          {[...authors].map((name) => (
            <option key={name} value={name}>
              {nameOf(me, name)}
            </option>
          ))}
        </select>
      </div>
      {error && <p class="callout">{error}</p>}
      {!log && !error && <Empty title="Loading…" />}
      {log && lines.length === 0 && <Empty title="Nothing lately">Changes appear here as they happen.</Empty>}
      <ol class="feed" key={`${since} ${member}`}>
        {log &&
          lines
            .slice(-most)
            .toReversed()
            .map((line) => <Row key={line.id} line={line} log={log} />)}
      </ol>
      {log && (since > earliest || lines.length > most) && <Button onClick={showEarlier}>Show earlier</Button>}
    </>
  );
}
