import type { Article, HistoryEntry, Json } from '../../index.js';
import { asText } from '../ui/words.js';

/** A change, as a sentence that begins with its author. */
export interface Action {
  readonly verb: string;
  readonly object: string;
  /** The id of the section that it concerns, if that still exists. */
  readonly section?: string | undefined;
  readonly detail?: string | undefined;
}

const EVENTS: Partial<Record<string, string>> = {
  research: 'began researching',
  draft: 'began drafting',
  submit: 'submitted',
  request_changes: 'requested changes to',
  approve: 'approved',
  reopen: 'reopened',
};
const PARTS: Partial<Record<string, string>> = {
  draft: 'edited',
  snippets: 'added research to',
  comments: 'commented on',
  resolved: 'resolved a comment on',
};

const field = (json: Json | undefined, name: string): string =>
  typeof json === 'object' && json !== null ? String(Reflect.get(json, name) ?? '') : '';

/** Gives nothing for bookkeeping, such as claims, usage and read marks. */
export function actionOf(entry: HistoryEntry, article: Article): Action | undefined {
  const { name, partition, operation } = entry;
  const about = (verb: string, key = '', detail?: string): Action => {
    const [id = ''] = key.split('~');
    return article.has(id)
      ? { verb, object: article.section(id).title, section: id, detail }
      : { verb, object: id, detail };
  };
  const added = entry.kind === 'list' ? entry.edits.at(-1)?.after.at(-1) : undefined;
  const { key = '', before, after } = entry.kind === 'value' || entry.kind === 'map' ? entry : {};

  if (entry.kind === 'purge') return { verb: 'erased the history of', object: partition };
  if (operation === 'history.restore') return { verb: 'restored', object: 'an earlier version' };
  if (operation === 'history.revert') return { verb: 'reverted', object: "a member's changes" };
  if (operation === 'article.import') return { verb: 'imported', object: 'the article' };
  if (name.startsWith('context/') || name === 'once') return undefined;
  if (partition === 'ledger') {
    const [, kind, machine] = /^transitions\/([^/]+)\/?(.*)$/.exec(name) ?? [];
    const [event, to] = [field(added, 'event'), field(added, 'to').replaceAll('_', ' ')];
    if (kind === 'section') return added === undefined ? undefined : about(EVENTS[event] ?? 'moved', machine);
    if (kind) return to ? { verb: `moved ${machine || 'the article'} to`, object: to } : undefined;
    if (name === 'members') return { verb: !after ? 'removed' : before ? 'changed the role of' : 'added', object: key };
    return name === 'checkpoints' ? { verb: `${after ? 'made' : 'deleted'} the checkpoint`, object: key } : undefined;
  }
  if (partition === 'shared' && name.startsWith('article/')) {
    const [, first, part = ''] = name.split('/');
    if (name === 'article/topic') return { verb: 'set the topic to', object: asText(after ?? '') };
    if (name === 'article/preamble') return { verb: 'edited', object: 'the preamble' };
    if (name === 'article/titles')
      return after === undefined
        ? { verb: 'removed the section', object: asText(before ?? key) }
        : about(before === undefined ? 'added' : 'renamed', key);
    if (name === 'article/positions')
      return before === undefined || after === undefined ? undefined : about('moved', key);
    if (part === 'suggestions') return about(after ? 'left a suggestion on' : 'settled a suggestion on', first);
    if (part === 'resolved' && !after) return about('reopened a comment on', first);
    const verb = PARTS[part];
    return verb ? about(verb, first, field(added, 'text')) : undefined;
  }
  const object = `${partition === 'shared' ? '' : `${partition}: `}${name}`;
  if (entry.kind === 'value' && after !== undefined) return { verb: 'set', object, detail: JSON.stringify(after) };
  return { verb: entry.kind === 'text' ? 'edited' : 'changed', object };
}
