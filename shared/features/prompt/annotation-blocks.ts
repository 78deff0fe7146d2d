import type { Thread } from '../../annotations/comments.js';
import type { Suggestion } from '../../annotations/suggestions.js';
import type { Block, Part } from './block.js';
import { quoted } from './quotation.js';

/** An open thread on the text in focus. `owner` names that text in the list of omissions. */
export function threadBlock(part: Part, owner: string, { id, quote, passage, comments }: Thread): Block {
  const about = passage?.text ?? quote;
  const place = about === undefined ? '' : `On ${JSON.stringify(about)}${passage ? '' : ' (since deleted)'}: `;
  return {
    part,
    name: `${owner}/feedback/${id}`,
    rank: 'focus',
    quotations: comments.map(({ author, text }, index) =>
      index === 0 ? quoted(`open feedback ${id}`, [author], place + text) : quoted('reply', [author], text),
    ),
  };
}

/** An open suggestion on the text in focus. Any member may have chosen its id, so that is quoted too. */
export function suggestionBlock(part: Part, owner: string, suggestion: Suggestion): Block {
  const { id, author, passage, current, proposed, note, stale } = suggestion;
  const old = passage?.text ?? current;
  const [from, to] = [old, proposed].map((text) => JSON.stringify(text));
  const change = old && proposed ? `replace ${from} with ${to}` : old ? `delete ${from}` : `add ${to}`;
  const text = `${id}: ${change}${stale ? ' (the passage has changed since)' : ''}${note ? `\nNote: ${note}` : ''}`;
  // Comments and the text itself come first, since a suggestion that is not seen loses nothing.
  return {
    part,
    name: `${owner}/suggestions/${id}`,
    rank: 'outline',
    quotations: [quoted('open suggestion', [author], text)],
  };
}
