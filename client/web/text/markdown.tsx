import MarkdownIt, { type Env, type Token } from 'markdown-it';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { ANCHOR, EXTERNAL, follow, type Surroundings, scrollToHeading } from './links.js';

const FRONT_MATTER = /^(---|\+\+\+)[ \t]*\n(?=\s*["'\w#[])((?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|$)/;
const DIRECTED = /^(paragraph|heading|bullet_list|ordered_list|blockquote|td|th)_open$/;

const markdown = new MarkdownIt({ html: false, linkify: true });
markdown.validateLink = (url) => EXTERNAL.test(url.trim()) || !/^([^/?#]*:|[/\\]{2})/.test(url.trim());
const { escapeHtml } = markdown.utils;
const decoded = (url: string): string => markdown.normalizeLinkText(url);

const PLAIN_TAG = RegExp(`${ANCHOR.source}|<br ?/?>`, 'y');

/** Two tags are read, since Markdown has no other way to say them: a named place, and a line break in a table. */
markdown.inline.ruler.push('plain_tag', (state, silent) => {
  PLAIN_TAG.lastIndex = state.pos;
  const [tag, name] = PLAIN_TAG.exec(state.src) ?? [];
  if (!tag) return false;
  if (!silent) state.push('html_inline', '', 0).content = name ? `<span data-anchor="${name}"></span>` : '<br>';
  state.pos += tag.length;
  return true;
});

function linkAttributes(url: string): [string, string][] {
  if (!EXTERNAL.test(url))
    return [
      ['data-target', decoded(url)],
      ['href', location.hash || '#'],
    ];
  return [
    ['href', url],
    ['target', '_blank'],
    ['rel', 'noopener noreferrer'],
  ];
}

function markTask([first]: Token[]): void {
  if (first?.type === 'text') first.content = first.content.replace(/^\[ \] /, '☐ ').replace(/^\[x\] /i, '☑ ');
}

markdown.core.ruler.push('contain', ({ tokens }) => {
  for (const [nth, { children }] of tokens.entries())
    if (children && tokens[nth - 2]?.type === 'list_item_open') markTask(children);
  for (const token of tokens.flatMap((block) => [block, ...(block.children ?? [])])) {
    if (token.type === 'link_open') token.attrs = linkAttributes(String(token.attrGet('href')));
    if (token.type === 'fence' || token.type === 'code_block' || token.type === 'table_open')
      token.attrSet('tabindex', '0');
    // A table's alignment comes as a style attribute, which the Content-Security-Policy forbids.
    const align = String(token.attrGet('style') ?? '').split(':')[1];
    if (align) token.attrs = [['class', `align-${align}`]];
    // A block takes its direction from its first letter outside blocks that have their own, so only the outermost do.
    if (DIRECTED.test(token.type) && (token.level === 0 || /^t[dh]$/.test(token.tag))) token.attrSet('dir', 'auto');
  }
});

/** Loading an image would tell its host who is reading, so it becomes a link. One of the workspace is put in later. */
markdown.renderer.rules.image = (tokens, index) => {
  const { content = '' } = tokens[index] ?? {};
  const words = `Image: ${escapeHtml(content || 'open')}`;
  const source = String(tokens[index]?.attrGet('src') ?? '');
  const image: [string, string][] = EXTERNAL.test(source)
    ? []
    : [
        ['data-image', decoded(source)],
        ['data-alt', content],
      ];
  const isInLink = tokens.slice(0, index).findLast(({ tag }) => tag === 'a')?.nesting === 1;
  const [tag, pairs] = isInLink ? ['span', image] : ['a', [...image, ...linkAttributes(source)]];
  return `<${tag}${pairs.map(([name, value]) => ` ${name}="${escapeHtml(value)}"`).join('')}>${words}</${tag}>`;
};

type References = NonNullable<Env['references']>;
let defined: { source: string; references: References } = { source: '', references: {} };

function referencesIn(source: string): References {
  if (source !== defined.source) {
    defined = { source, references: {} };
    markdown.block.parse(source, markdown, defined, []);
  }
  return { ...defined.references };
}

function toHtml(text: string, definitions: string): string {
  const [whole = '', , matter = ''] = FRONT_MATTER.exec(text) ?? [];
  const isMatter = /^[^\n:=]+[:=]/m.test(matter);
  const head = isMatter ? `<pre class="matter" tabindex="0">${escapeHtml(matter.trimEnd())}</pre>` : '';
  return head + markdown.render(isMatter ? text.slice(whole.length) : text, { references: referencesIn(definitions) });
}

/** The one place where members' text becomes HTML. Raw HTML in it is escaped. */
export function Markdown({ text, surroundings }: { text: string; surroundings?: Surroundings | undefined }) {
  const definitions = surroundings?.definitions ?? '';
  const html = useMemo(() => toHtml(text, definitions), [text, definitions]);
  const box = useRef<HTMLDivElement>(null);

  useEffect(() => {
    for (const link of box.current?.querySelectorAll<HTMLAnchorElement>('a[data-target]') ?? []) {
      const { target = '' } = link.dataset;
      const href = target.startsWith('#') ? undefined : surroundings?.hrefOf?.(target);
      if (href) link.href = href;
      link.title = target;
      link.onclick = (event) => {
        if (href) return;
        event.preventDefault();
        follow(target, surroundings);
      };
    }
  });

  const fragment = surroundings?.fragment;
  useEffect(() => void (fragment && box.current && scrollToHeading(box.current, fragment)), [fragment]);

  useEffect(() => {
    const images = [...(box.current?.querySelectorAll<HTMLElement>('[data-image]') ?? [])].map(async (holder) => {
      const src = await surroundings?.imageOf?.(holder.dataset.image ?? '').catch(() => undefined);
      if (src) holder.replaceChildren(Object.assign(new Image(), { src, alt: holder.dataset.alt }));
      return src;
    });
    return () => {
      for (const image of images) void image.then((src) => src && URL.revokeObjectURL(src));
    };
  }, [html]);
  return <div class="prose" ref={box} dangerouslySetInnerHTML={{ __html: html }} />;
}
