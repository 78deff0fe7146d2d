import type { UnsavedWrite } from '../../index.js';

/** Refused writes as text to copy. Keystrokes join up, and each other write gets a line. */
export function unsavedText(writes: readonly UnsavedWrite[]): string {
  const pieces = writes.map(({ kind, name, key, content }) => {
    if (content === undefined) return '';
    if (kind === 'doc' || kind === 'text') return String(content);
    return `\n${name}${key ? `/${key}` : ''}: ${JSON.stringify(content)}\n`;
  });
  return pieces.join('').trim();
}
