import MarkdownIt from 'markdown-it';
import type { Article } from '../../index.js';
import { provideParser } from './deferred-parser.js';

provideParser(MarkdownIt);

/** The article as Markdown. Code of the first load imports this module on demand, since the parser is large. */
export const markdownOf = (article: Article): string => article.toMarkdown();
