import { CoslateError, quote } from '../../shared/protocol/errors.js';
import { Layout, type SectionKey } from '../../shared/workflow/article/layout.js';
import { sectionMachine } from '../../shared/workflow/article/machines.js';
import { noSuchSection } from '../../shared/workflow/article/outline.js';
import { failureEntry } from '../../shared/workflow/article/work.js';
import type { Context } from './context.js';
import type { Handlers } from './handler.js';

function existingSection(context: Context, id: string, key: string | undefined): SectionKey {
  const layout = new Layout(context.article);
  const section = key === undefined ? layout.keyOf(id) : { id, key };
  if (layout.exists(section)) return section;
  throw noSuchSection(layout, id);
}

export const failureHandlers: Handlers<'section.fail' | 'section.retry'> = {
  'section.fail'(context, { section: id, key, status, message, attempts }) {
    const section = existingSection(context, id, key);
    const { state, transitions } = sectionMachine(context.ledger, section);
    if (state !== status) {
      throw new CoslateError(
        'conflict',
        `Cannot record a failure of section "${id}" in ${quote(status)}: it is "${state}" now. Read it again.`,
      );
    }
    const failure = { member: context.caller.name, status: state, message, attempts, time: context.now };
    failureEntry(context.ledger, section).set({ failure, moves: transitions.length });
    return {};
  },

  'section.retry'(context, { section: id, key }) {
    failureEntry(context.ledger, existingSection(context, id, key)).delete();
    return {};
  },
};
