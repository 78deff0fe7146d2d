import { compareText } from '../../base/json.js';
import { INPUT_LIMITS } from '../../base/limits.js';
import { LEDGER } from '../../base/names.js';
import { Handles } from '../../state/handles.js';
import type { MemberView } from '../../state/member-view.js';
import { rosterIn } from '../../state/roster.js';
import type { Block, Part } from './block.js';
import type { Fit } from './budget.js';
import { quoted } from './quotation.js';

/** Elsewhere a prompt names members only in labels and in its own words. */
const NAMING_PARTS: readonly Part[] = ['outline', 'workflow', 'tasks', 'changes'];
const WORD = /[\w.-]+/g;

const wordsIn = ({ part, plain = '', quotations = [] }: Block): string[] =>
  [plain, ...quotations.flatMap(({ label, text }) => (NAMING_PARTS.includes(part) ? [label, text] : label))]
    .join(' ')
    .match(WORD) ?? [];

/**
 * A `Fit` that also says what people call the members whom it names. A display name is someone's words, so it is quoted
 * in a block of its own, and labels keep the names that tools take.
 */
export const withDisplayNames = (view: MemberView, fit: Fit): Fit =>
  function* (blocks, maxTokens) {
    const fitted = yield* fit(blocks, maxTokens);
    const roster = rosterIn(new Handles(view.source(LEDGER)));
    const [seen, lines] = [new Set<string>(), new Set<string>()];
    for (const block of fitted.kept.values()) {
      for (const word of wordsIn(block)) {
        if (seen.has(word) || word.length > INPUT_LIMITS.nameLength) continue;
        seen.add(word);
        const name = roster.has(word) ? word : word.replace(/\.$/, '');
        const displayName = roster.get(name)?.displayName;
        if (displayName !== undefined) lines.add(`${name}: ${displayName}`);
      }
      yield;
    }
    if (lines.size === 0) return fitted;
    const quotations = [quoted('members, and what people call them', [], [...lines].sort(compareText).join('\n'))];
    return yield* fit([...blocks, { part: 'members', name: '', rank: 'outline', quotations }], maxTokens);
  };
