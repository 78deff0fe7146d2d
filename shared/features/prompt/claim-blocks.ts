import { LEDGER } from '../../base/names.js';
import { Handles } from '../../state/handles.js';
import { holdings } from '../../state/holdings.js';
import type { Block } from './block.js';
import type { PromptHooks } from './hooks.js';
import { quoted } from './quotation.js';
import { over } from './series.js';

/** Of other members' claims. */
const MOST_SHOWN = 10;

/**
 * The member's named claims with their numbers, and a few that others hold. A claim's name is a member's words, so it is
 * quoted. None counts as read, since a claim guards a write by its own number.
 */
export const claimsPrompt: PromptHooks = {
  contribute({ view, wants }) {
    if (!wants('claims')) return {};
    const all = Object.entries(holdings(new Handles(view.source(LEDGER))).toJSON());
    const { name: self } = view.member();
    const own = over(
      all.filter(([, { member }]) => member === self),
      ([name, { fence }]): Block => ({
        part: 'claims',
        name,
        rank: 'goals',
        quotations: [quoted(`claim ${fence}, which you hold`, [], name)],
      }),
    );
    const others = all.filter(([, { member }]) => member !== self).slice(0, MOST_SHOWN);
    return {
      entries: [
        { part: 'claims', name: 'yours', rank: 'goals', from: 'start', ...own },
        ...others.map(
          ([name, { member }]): Block => ({
            part: 'claims',
            name,
            rank: 'state',
            quotations: [quoted(`claim that ${member} holds`, [], name)],
          }),
        ),
      ],
    };
  },
};
