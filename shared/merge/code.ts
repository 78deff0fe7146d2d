import { parseStored } from '../base/json.js';
import type { Block } from './align.js';
import { codeOutline } from './code-outline.js';
import { differingBlocks } from './differences.js';
import { type Outcome, type PlacedConflict, refusedWhole } from './outcome.js';
import { type Placed, straysIn } from './placement.js';
import { type Passage, parentIdOf, type Sides, sidesOf, textOf, type Version, wholeOf } from './versions.js';

/** Lines that one side or both changed. Changes that touch are one hunk. */
type Hunk = Sides<Passage> & { readonly changes: Record<'current' | 'proposed', Block[]> };

const KEYWORDS = String.raw`(?:(?:export|default|pub|public|private|static|async)\s+){0,4}`;
const DECLARATION = String.raw`(?:def|class|function\*?|fn|func|let|const|var|struct|enum|interface|type)\s+`;
/** The name of the function, variable or key that a line defines. */
const DEFINITION = new RegExp(
  String.raw`^${KEYWORDS}(?:${DECLARATION}([\w$]{1,100})|["']?([\w$@/.-]{1,100})["']?\s{0,64}(?::\s+\S|=(?!=))|(\S{1,100}(?<!else|try|finally|except)):$)`,
);

/** Merges by lines. On any conflict nothing lands, since half of a change to code is seldom code. */
export function mergeCode(base: string, current: string, proposed: string): Outcome {
  const versions = sidesOf(codeOutline(base), codeOutline(current), codeOutline(proposed));
  const hunks = hunksOf(versions);
  const refuse = (causes: readonly Hunk[]): Outcome =>
    causes.length > 0 ? { text: current, conflicts: causes.map(conflictOf) } : refusedWhole(base, current, proposed);

  const rewritten = hunks.filter(
    ({ changes, current, proposed }) =>
      changes.proposed.length > 0 && (changes.current.length === 0 || textOf(current) !== textOf(proposed)),
  );
  const redefines = redefinitionsAmong(hunks);
  const clashing = rewritten.filter((hunk) => hunk.changes.current.length > 0 || redefines(hunk));
  if (clashing.length > 0) return refuse(clashing);

  const lines: (Placed & { hunk: Hunk | undefined })[] = [];
  let text = '';
  const write = ({ version, start, end }: Passage, hunk?: Hunk): void => {
    for (let unit = start; unit < end; unit++) {
      lines.push({ version, unit, offset: text.length, hunk });
      text += version.outline.items[unit];
    }
  };
  const version = hunks[0]?.current.version ?? versions.base;
  let done = 0;
  for (const hunk of rewritten) {
    write({ version, start: done, end: hunk.current.start });
    write(hunk.proposed, hunk);
    done = hunk.current.end;
  }
  write({ version, start: done, end: version.keys.length });

  const strays = straysIn(codeOutline(text), lines);
  if (strays.length > 0) {
    const causes = new Set(strays.flatMap(({ placed, found }) => [placed.hunk, found?.hunk]));
    return refuse(rewritten.filter((hunk) => causes.has(hunk)));
  }
  return isJson(text) || ![current, proposed].every(isJson) ? { text, conflicts: [] } : refuse([]);
}

function hunksOf(versions: Sides<Version>): Hunk[] {
  const all = (['current', 'proposed'] as const)
    .flatMap((side) =>
      differingBlocks(wholeOf(versions.base), wholeOf(versions[side])).map((change) => ({ side, change })),
    )
    .sort((a, b) => a.change.from - b.change.from);
  const hunks: Hunk[] = [];
  const shift = { current: 0, proposed: 0 };
  for (const { side, change } of all) {
    const last = (hunks.at(-1)?.base.end ?? -1) >= change.from ? hunks.pop() : undefined;
    const start = (of: 'current' | 'proposed'): number => last?.[of].start ?? change.from + shift[of];
    const starts = { current: start('current'), proposed: start('proposed') };
    const end = Math.max(last?.base.end ?? 0, change.to);
    const changes = last?.changes ?? { current: [], proposed: [] };
    changes[side].push(change);
    shift[side] = change.end - change.to;
    hunks.push({
      base: { version: versions.base, start: last?.base.start ?? change.from, end },
      current: { version: versions.current, start: starts.current, end: end + shift.current },
      proposed: { version: versions.proposed, start: starts.proposed, end: end + shift.proposed },
      changes,
    });
  }
  return hunks;
}

function definitionsIn({ version, start, end }: Passage): string[] {
  return version.outline.titles.slice(start, end).flatMap((line, nth) => {
    const name = DEFINITION.exec(line)?.slice(1).join('');
    return name ? `${parentIdOf(version, start + nth)} ${name}` : [];
  });
}

/** Whether a hunk of the rewrite defines a new name that the other side has defined too, elsewhere in the same scope. */
function redefinitionsAmong(hunks: readonly Hunk[]): (hunk: Hunk) => boolean {
  const alone = hunks.filter(({ changes }) => changes.proposed.length === 0);
  const taken = new Set(alone.flatMap(({ current }) => definitionsIn(current)));
  const version = hunks[0]?.base.version;
  if (version && taken.size > 0) for (const name of definitionsIn(wholeOf(version))) taken.delete(name);
  return ({ proposed }) => definitionsIn(proposed).some((name) => taken.has(name));
}

function conflictOf({ base, current, proposed }: Hunk): PlacedConflict {
  const { outline } = current.version;
  const place = { from: outline.startOf(current.start), to: outline.startOf(current.end) };
  return { base: textOf(base), current: textOf(current), proposed: textOf(proposed), place };
}

const isJson = (text: string): boolean => parseStored(text) !== undefined;
