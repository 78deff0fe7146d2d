import { type Block, readBlocks } from './markdown.js';
import { type Passage, sizeOf, toPassages } from './passages.js';
import type { Source } from './skills.js';
import { words } from './words.js';

/** What a file says under one heading. No two chapters have the same `source`. */
export type Chapter = {
  source: string;
  path: string;
  /** The file's title, then the headings down to this one. */
  trail: string[];
  /** A further part of a long text that has no headings. */
  continued: boolean;
  passages: Passage[];
};

const THIN_CHAPTER_WORDS = 25;
const UNTITLED_CHAPTER_WORDS = 220;
const BOILERPLATE_HEADING = new RegExp(
  `^(${[
    '(table of )?contents|toc|index|links|see also|support|team|credits|thanks|authors?|maintainers?|badges',
    '(mit )?licen[cs](e|ing)( (and|&) .*)?|copyright|contribut(ing|ors?|ions?)|code of conduct|change ?log',
    'sponsor.*|backers|funding|donat(e|ions?)|acknowledge?ments?|professional support|who (is using|uses) .*',
    'lizenz|inhalt(sverzeichnis)?|licencia|licença|sommaire|índice|лицензия|содержание|目录|目次|许可证|ライセンス',
  ].join('|')})$`,
  'i',
);
const BOILERPLATE_FILE = /(^|\/)(licen[cs]e|copying|notice|changelog|contributing|code.of.conduct)(\.\w+)?$/i;

export function readChapters(source: Source): Chapter[] {
  if (BOILERPLATE_FILE.test(source.path)) return [];
  const blocks = readBlocks(source);
  const first = blocks.find((block) => block.kind === 'heading');
  const titleBlock = first?.depth === 1 ? first : undefined;
  const title = (titleBlock && cleanHeading(titleBlock.plain)) || titleFromPath(source.path);
  const parts = [{ trail: [title], anchor: '', isExample: false, blocks: [] as Block[] }];
  let open: Block[] = [];
  for (const block of blocks) {
    if (block === titleBlock) continue;
    if (block.kind !== 'heading') {
      parts.at(-1)?.blocks.push(block);
      continue;
    }
    open = [...open.filter((heading) => heading.depth < block.depth), block];
    const trail = [title, ...open.map((heading) => cleanHeading(heading.plain)).filter(Boolean)];
    parts.push({ trail, anchor: slug(block.plain), isExample: /^example\b/i.test(block.plain), blocks: [] });
  }

  const chapters: Chapter[] = [];
  const uses = new Map<string, number>();
  for (const { trail, anchor, isExample, blocks: body } of parts) {
    const count = uses.get(anchor) ?? 0;
    uses.set(anchor, count + 1);
    if (trail.slice(1).some((heading) => BOILERPLATE_HEADING.test(heading))) continue;
    const passages = toPassages(body);
    const parent = chapters.findLast((chapter) => isParent(chapter.trail, trail));
    if (parent && (isExample || sizeOf(passages) < THIN_CHAPTER_WORDS)) {
      parent.passages.push(...underHeading(trail.at(-1) ?? '', passages));
      continue;
    }
    const fragment = count > 0 ? `${anchor}-${count}` : anchor;
    const place = fragment ? `${source.path}#${fragment}` : source.path;
    chapters.push({ source: place, path: source.path, trail, continued: false, passages });
  }
  return chapters.filter((chapter) => chapter.passages.length > 0);
}

function isParent(upper: readonly string[], lower: readonly string[]): boolean {
  return upper.length > 1 && upper.length === lower.length - 1 && upper.every((heading, i) => heading === lower[i]);
}

/** An example, or a subsection too thin to stand alone becomes one passage of its parent, led by its heading. */
function underHeading(heading: string, passages: readonly Passage[]): Passage[] {
  const examples = passages.reduce((sum, passage) => sum + passage.examples, 0);
  if (examples === 0 && passages.every(({ prose }) => /\bsee\b/i.test(prose))) return [];
  const markdown = [`**${heading}**`, ...passages.map((passage) => passage.markdown)].join('\n\n');
  const prose = [`${heading}.`, ...passages.map((passage) => passage.prose)].join(' ');
  return [{ markdown, prose, size: words(prose).length, narrative: false, leans: false, examples }];
}

/** Cuts a text that has no headings into parts of about a section's length. */
export function splitUntitled(chapter: Chapter): Chapter[] {
  const target = Math.min(UNTITLED_CHAPTER_WORDS, Math.max(60, sizeOf(chapter.passages) / 5));
  const groups: Passage[][] = [];
  for (const passage of chapter.passages) {
    const last = groups.at(-1);
    if (last && sizeOf(last) < target) last.push(passage);
    else groups.push([passage]);
  }
  return groups.map((passages, i) =>
    i === 0
      ? { ...chapter, passages }
      : { ...chapter, source: `${chapter.path}#part-${i + 1}`, continued: true, passages },
  );
}

function cleanHeading(heading: string): string {
  return heading
    .replace(/:[a-z_]+:|\p{Extended_Pictographic}(\p{Emoji_Modifier}|\uFE0F|\u200D)*|\uFE0F|\{#[^}]*\}/gu, '')
    .replace(/^\s*(\d+(\.\d+)*[.)]|\d+(\.\d+)+)\s+|^Example: /, '')
    .replace(/\s*(=>|⇒).*$/, '')
    .replace(/[\s:]+$/, '')
    .replace(/(?<=\w)\(.+\)$/, '()')
    .replace(/ \(((Object|String|Boolean|Function|Number|Array)\b.*|.{25,})\)$/, '')
    .trim();
}

function titleFromPath(path: string): string {
  const names = path.replace(/\.\w+$/, '').split('/');
  const name = (names.findLast((part) => !/^(readme|index)$/i.test(part)) ?? names.join(' ')).replace(/[-_]+/g, ' ');
  return name.charAt(0).toUpperCase() + name.slice(1);
}

function slug(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N} _-]/gu, '')
    .replaceAll(' ', '-');
}
