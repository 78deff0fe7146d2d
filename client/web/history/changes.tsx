import { useState } from 'preact/hooks';
import type { Difference, Json } from '../../index.js';
import { Button } from '../ui/form.js';
import { asText } from '../ui/format.js';
import { useHref } from '../ui/links.js';
import { useMe } from '../ui/live.js';
import { field } from './actions.js';
import { locate, type Target } from './targets.js';

interface Edit {
  /** Which key or field it is of. */
  readonly of?: string | undefined;
  readonly before: string;
  readonly after: string;
}

const FEW = 3;
const PAGE = 100;
const SHORT = 240;

const printed = (json: Json | undefined): string => (json === undefined ? '' : JSON.stringify(json));

const plain = (json: Json | undefined): string => asText(json ?? '');

function editsOf(change: Difference): readonly Edit[] {
  if (change.kind === 'text') return change.edits;
  if (change.kind === 'doc' || change.kind === 'purge') return [];
  if (change.kind === 'list')
    return change.edits.map(({ before, after }) => ({
      before: before.map(printed).join(', '),
      after: after.map(printed).join(', '),
    }));
  const { name, partition, before, after } = change;
  if (/^(article\/[^/]+\/suggestions$|@documents\/suggestions\/)/.test(name))
    return [{ before: field(after ?? before, 'current'), after: field(after ?? before, 'proposed') }];
  if (partition === 'ledger' && name === 'tasks')
    return Object.keys({ ...Object(before), ...Object(after) })
      .map((of) => ({ of, before: field(before, of), after: field(after, of) }))
      .filter((edit) => edit.before !== edit.after);
  const of = change.kind === 'map' && !name.startsWith('article/') ? change.key : undefined;
  // Only in members' own state does it matter whether 3 is a number or a text.
  const print = partition === 'ledger' || name.startsWith('article/') ? plain : printed;
  return [{ of, before: print(before), after: print(after) }];
}

/** What went and what came. It shows a little of the first few, until the person asks for more. */
export function Changes({ changes }: { changes: readonly Difference[] }) {
  const [most, setMost] = useState(FEW);
  const edits = changes.flatMap(editsOf);
  const brief = most === FEW;
  const cut = (text: string): string => {
    const words = text.trim() || (text.includes('\n') ? '¶' : '␣');
    return brief && words.length > SHORT ? `${words.slice(0, SHORT).toWellFormed()}…` : words;
  };
  const shown = edits.slice(0, most);
  const isCut = brief && shown.some(({ before, after }) => Math.max(before.trim().length, after.trim().length) > SHORT);
  if (edits.length === 0) return null;
  return (
    <div class="edits">
      {shown.map(({ of, before, after }, nth) => (
        <p key={nth} class="diff" dir="auto">
          {of !== undefined && <span class="muted">{of}: </span>}
          {before && <del>{cut(before)}</del>}
          {after && <ins>{cut(after)}</ins>}
        </p>
      ))}
      {(isCut || edits.length > most) && (
        <Button class="link muted" onClick={() => setMost(most + PAGE)}>
          {edits.length > most ? `Show ${(edits.length - most).toLocaleString()} more` : 'Show in full'}
        </Button>
      )}
    </div>
  );
}

export function TargetLink({ target }: { target: Target }) {
  const href = useHref();
  const { label, place } = locate(useMe(), target);
  return place ? (
    <a class="link" href={href(place)}>
      {label}
    </a>
  ) : (
    <span>{label}</span>
  );
}

/** Several things, each with its changes. */
export function Parts(props: {
  parts: readonly { target: Target; changes?: readonly Difference[] | undefined }[];
  few?: number;
}) {
  const { parts, few = FEW } = props;
  const [most, setMost] = useState(few);
  return (
    <ul class="parts">
      {parts.slice(0, most).map(({ target, changes = [] }, nth) => (
        <li key={nth}>
          <TargetLink target={target} />
          <Changes changes={changes} />
        </li>
      ))}
      {parts.length > most && (
        <li>
          <Button class="link muted" onClick={() => setMost(most + PAGE)}>
            Show {(parts.length - most).toLocaleString()} more
          </Button>
        </li>
      )}
    </ul>
  );
}
