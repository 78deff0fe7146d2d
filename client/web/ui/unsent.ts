import { createContext } from 'preact';
import { useContext, useLayoutEffect } from 'preact/hooks';
import type { UnsavedWrite } from '../../index.js';
import { useLive } from './live.js';
import { tabStorage } from './preferences.js';

/**
 * What a person has typed into fields and not yet sent. It outlasts the fields, which come and go as they look around,
 * and a reload of the tab. A field's name must name its target, as `reply/<thread id>` does, so that the text can
 * never turn up under another.
 */
export class Unsent extends EventTarget {
  readonly texts: Map<string, string>;
  /** What was picked beside a text, such as its recipient. Losing one loses no words. */
  readonly choices: Map<string, string>;
  /** The fields and forms whose action is under way. */
  readonly sending = new Set<string>();
  readonly #key: string | undefined;

  /** Without a key, it lasts only as long as the page. */
  constructor(key?: string) {
    super();
    this.#key = key;
    const { texts = [], choices = [] } = JSON.parse((key && tabStorage.get(key)) ?? '{}');
    this.texts = new Map(texts);
    this.choices = new Map(choices);
  }

  set(field: string, text: string | undefined): void {
    this.#put(this.texts, field, text);
  }

  choose(field: string, choice: string | undefined): void {
    this.#put(this.choices, field, choice);
  }

  /** The rest of the name of each field that starts with `prefix` and holds text. */
  targets(prefix: string): string[] {
    return [...this.texts.keys()].flatMap((field) => (field.startsWith(prefix) ? field.slice(prefix.length) : []));
  }

  /** Runs a field's action, unless that is under way already. Gives whether it ran and worked. */
  async send(field: string, action: () => Promise<boolean>): Promise<boolean> {
    if (this.sending.has(field)) return false;
    this.sending.add(field);
    this.#changed();
    try {
      return await action();
    } finally {
      this.sending.delete(field);
      this.#changed();
    }
  }

  subscribe(listener: () => void): () => void {
    this.addEventListener('change', listener);
    return () => this.removeEventListener('change', listener);
  }

  #put(map: Map<string, string>, field: string, value: string | undefined): void {
    if (value === undefined) map.delete(field);
    else map.set(field, value);
    if (this.#key) tabStorage.set(this.#key, JSON.stringify({ texts: [...this.texts], choices: [...this.choices] }));
    this.#changed();
  }

  #changed(): void {
    this.dispatchEvent(new Event('change'));
  }
}

export const UnsentContext = createContext(new Unsent());

/** Draws the component again whenever any field's text changes. */
export function useAllUnsent(): Unsent {
  const unsent = useContext(UnsentContext);
  useLive((changed) => unsent.subscribe(changed));
  return unsent;
}

export function useUnsent(field: string): readonly [string | undefined, (text: string | undefined) => void] {
  const unsent = useAllUnsent();
  return [unsent.texts.get(field), (text) => unsent.set(field, text)];
}

/** Like `useState`, for a choice that must still hold when the person comes back to their text. */
export function useChoice(field: string): readonly [string | undefined, (choice: string | undefined) => void] {
  const unsent = useAllUnsent();
  return [unsent.choices.get(field), (choice) => unsent.choose(field, choice)];
}

/** Has the browser ask before the page is left, while that would lose text. */
export function useLeaveWarning(needed: boolean): void {
  useLayoutEffect(() => {
    if (!needed) return;
    const warn = (event: Event): void => event.preventDefault();
    addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, [needed]);
}

/** Which messages were read. Nobody typed that. */
const READ_MARKS = 'context/marks';

/** The words of a message, a comment or a suggestion, without the record around them. */
function wordsIn({ action, content }: UnsavedWrite): unknown {
  const { content: message, stored, 0: first } = Object(content);
  return action === 'send' ? message : (stored?.proposed ?? (first?.time && first.text));
}

/** Refused writes as text to copy. Keystrokes join up, and each other write gets a line. */
export function unsavedText(writes: readonly UnsavedWrite[]): string {
  const pieces = writes.map((write) => {
    const { kind, name, key, content } = write;
    if (content === undefined || name === READ_MARKS) return '';
    if (kind === 'doc' || kind === 'text') return String(content);
    const words = wordsIn(write);
    return `\n${typeof words === 'string' ? words : `${name}${key ? `/${key}` : ''}: ${JSON.stringify(content)}`}\n`;
  });
  return pieces.join('').trim();
}
