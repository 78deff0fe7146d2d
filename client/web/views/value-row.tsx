import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { CoslateError, type Json, parseExactly, type Value } from '../../index.js';
import { Button } from '../ui/form.js';
import { IconButton } from '../ui/icon.js';
import { Who } from '../ui/people.js';
import { useChoice, useUnsent } from '../ui/unsent.js';

const SHOWN_CHARACTERS = 2000;

export const pretty = (value: unknown): string => (value === undefined ? 'deleted' : JSON.stringify(value, null, 2));

/** Plain words count as a string. What starts like JSON must be JSON, so that a slip does not change a value's type. */
export function parse(text: string): Json {
  try {
    return parseExactly(text);
  } catch (cause) {
    if (cause instanceof CoslateError) throw cause;
    if (/^\s*["[{]/.test(text))
      throw new Error('That is not valid JSON. Check its quotes, commas and brackets.', { cause });
    return text;
  }
}

/** The start of a long text, until the person asks for all of it. */
export function Stored({ text }: { text: string }) {
  const [isWhole, setWhole] = useState(false);
  if (isWhole || text.length <= SHOWN_CHARACTERS) return <pre>{text}</pre>;
  return (
    <pre>
      {text.slice(0, SHOWN_CHARACTERS).toWellFormed()}…{' '}
      <Button class="link" onClick={() => setWhole(true)}>
        Show all
      </Button>
    </pre>
  );
}

interface ValueRowProps {
  /** Names the value in the workspace. An unfinished edit waits under that name. */
  readonly field: string;
  readonly label: string;
  readonly handle: Value<Json>;
  readonly writable: boolean;
  readonly children?: ComponentChildren;
}

/** A value with its conflicts. An edit writes only over the value that it began from, or one that was shown since. */
export function ValueRow({ field, label, handle, writable, children }: ValueRowProps) {
  const [editing, setEditing] = useUnsent(field);
  const [seen, setSeen] = useChoice(field);
  const area = useRef<HTMLTextAreaElement>(null);
  const begun = useRef(false);
  useLayoutEffect(() => void (begun.current && area.current?.focus()), [editing === undefined]);
  const present = pretty(handle.get());
  const writer = handle.author();
  const isOvertaken = editing !== undefined && seen !== present;

  function edit(text: string | undefined): void {
    begun.current = true;
    setSeen(text);
    setEditing(text);
  }
  function put(value: Json | undefined): void {
    if (value === undefined) handle.delete();
    else handle.set(value);
  }
  function save(value: Json | undefined): void {
    put(value);
    edit(undefined);
  }
  return (
    <li class="entry">
      <code>{label}</code>
      <div class="stack">
        {children}
        {editing === undefined ? (
          <Stored text={present} />
        ) : (
          <>
            <textarea
              aria-label={`Value of ${label}`}
              class="mono"
              ref={area}
              value={editing}
              onInput={(event) => setEditing(event.currentTarget.value)}
            />
            <div class="row">
              <Button class="primary" disabled={isOvertaken} onClick={() => save(parse(editing))}>
                Save
              </Button>
              <Button class="quiet" onClick={() => edit(undefined)}>
                Cancel
              </Button>
              <Button class="quiet push" disabled={isOvertaken} onClick={() => save(undefined)}>
                Delete
              </Button>
            </div>
          </>
        )}
        {isOvertaken && (
          <div class="callout wrap" role="status">
            <div class="grow">
              While you were editing,{' '}
              {writer ? (
                <>
                  <Who name={writer} /> changed this to
                </>
              ) : (
                'this was'
              )}
              <Stored text={present} />
            </div>
            <Button onClick={() => save(parse(editing))}>Save mine over it</Button>
          </div>
        )}
        {handle.conflicts().map(({ value, author }, index) => (
          <div class="callout" key={index}>
            <div>
              At the same time, <Who name={author} /> {value === undefined ? 'deleted it.' : 'wrote'}
              {value !== undefined && <Stored text={pretty(value)} />}
            </div>
            {writable && <Button onClick={() => put(value)}>Use this</Button>}
          </div>
        ))}
      </div>
      <div class="row muted">
        {writer && <Who name={writer} />}
        {writable && editing === undefined && (
          <IconButton icon="authors" label={`Edit ${label}`} onClick={() => edit(present)} />
        )}
      </div>
    </li>
  );
}
