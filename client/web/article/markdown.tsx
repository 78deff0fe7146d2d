import MarkdownIt from 'markdown-it';
import { useMemo } from 'preact/hooks';

const markdown = new MarkdownIt({ html: false, linkify: true });
markdown.validateLink = (url) => /^(https?:|mailto:)/i.test(url.trim());
const { escapeHtml } = markdown.utils;

markdown.core.ruler.push('contain', ({ tokens }) => {
  for (const token of tokens.flatMap((block) => [block, ...(block.children ?? [])])) {
    if (token.type === 'link_open') token.attrs?.push(['target', '_blank'], ['rel', 'noopener noreferrer']);
    if (token.type === 'fence' || token.type === 'code_block' || token.type === 'table_open')
      token.attrSet('tabindex', '0');
    // A table's alignment comes as a style attribute, which the Content-Security-Policy forbids.
    const align = String(token.attrGet('style') ?? '').split(':')[1];
    if (align) token.attrs = [['class', `align-${align}`]];
  }
});

/** Loading an image would tell its host who is reading, so it becomes a link. */
markdown.renderer.rules.image = (tokens, index) => {
  const href = escapeHtml(String(tokens[index]?.attrGet('src') ?? ''));
  return `<a href="${href}" target="_blank" rel="noopener noreferrer">Image: ${escapeHtml(tokens[index]?.content || 'open')}</a>`;
};

/** The one place where members' text becomes HTML. Raw HTML in it is escaped. */
export function Markdown({ text }: { text: string }) {
  const html = useMemo(() => markdown.render(text), [text]);
  return <div class="prose" dangerouslySetInnerHTML={{ __html: html }} />;
}
