import { HighlightStyle, LanguageDescription, syntaxHighlighting } from '@codemirror/language';
import { languages } from '@codemirror/language-data';
import type { Extension } from '@codemirror/state';
import { tags } from '@lezer/highlight';

const colours = syntaxHighlighting(
  HighlightStyle.define([
    { tag: [tags.keyword, tags.tagName], class: 'code-keyword' },
    { tag: [tags.string, tags.regexp, tags.inserted], class: 'code-string' },
    { tag: [tags.number, tags.bool, tags.null, tags.atom, tags.escape], class: 'code-constant' },
    { tag: [tags.comment, tags.meta], class: 'code-comment' },
    { tag: [tags.typeName, tags.className, tags.namespace], class: 'code-type' },
    { tag: [tags.function(tags.variableName), tags.propertyName, tags.heading], class: 'code-name' },
    { tag: [tags.invalid, tags.deleted], class: 'error' },
  ]),
);

/** The highlighting for a file's name, if its language is known. Each language is fetched when it is first needed. */
export async function languageOf(name: string): Promise<Extension | undefined> {
  const match = (name: string) => LanguageDescription.matchFilename(languages, name);
  const support = await (match(name) ?? match(name.toLowerCase()))?.load();
  return support && [support.language, colours];
}
