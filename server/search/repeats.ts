import { firstWhere } from '../../shared/base/arrays.js';
import { canonicalJson } from '../../shared/base/json.js';
import type { Work } from '../../shared/base/slices.js';
import { bestFirst, type Ranked } from './ranking.js';
import type { PassageSource } from './sources.js';
import { overlap, termsOf, wordingOf } from './terms.js';

/** A result that has this share of its terms in common with a better one nearly repeats it. */
const NEARLY = 0.85;
/** What is left of its score. It stays, since one word can make another fact. */
const FOR_REPEATING = 0.5;
/** Results are compared with this many of the best, so that a long list costs in proportion to its length. */
const COMPARED = 30;

/** The best `limit` of a ranking, after the results that repeat a better one have been dropped or moved down. */
export function* withoutRepeats(
  ranked: readonly Ranked[],
  limit: number,
  sources: readonly PassageSource[],
): Work<Ranked[]> {
  const kept: Ranked[] = [];
  const said = new Set<string>();
  const compared: ReadonlySet<string>[] = [];
  const movedDown: Ranked[] = [];
  for (const result of ranked) {
    const ahead = firstWhere(movedDown, (moved) => bestFirst(moved, result) > 0);
    if (kept.length + ahead >= limit) break;
    yield;
    const { passage, score } = result;
    const rule = sources.map((source) => source.ifRepeated?.(passage)).find(Boolean);
    if (rule === 'keep') {
      kept.push(result);
      continue;
    }
    if (rule === 'drop') {
      // The same words about another subject, such as another user, are another fact. Nor may a superseded note hide a current one.
      const { text, metadata = {}, speaker, supersededBy } = passage;
      const wording = canonicalJson([wordingOf(text), metadata, speaker, supersededBy]);
      if (said.has(wording)) continue;
      said.add(wording);
    }
    const terms = new Set(termsOf(passage.text));
    if (compared.some((better) => overlap(better, terms) >= NEARLY)) {
      movedDown.push({ ...result, score: score * FOR_REPEATING });
      continue;
    }
    kept.push(result);
    if (compared.length < COMPARED) compared.push(terms);
  }
  return [...kept, ...movedDown].sort(bestFirst).slice(0, limit);
}
