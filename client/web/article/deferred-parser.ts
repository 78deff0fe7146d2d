// Stands in for markdown-it in the library, where the page needs it only for `article.toMarkdown()`. That keeps a tenth
// of the script out of the first load. The page calls that method through article/source.ts, which brings the parser.

type Options = [preset: 'commonmark', options?: { maxNesting?: number }];
type Parser = new (...options: Options) => object;

let Provided: Parser | undefined;

export function provideParser(parser: Parser): void {
  Provided = parser;
}

/** It takes settings at once, and becomes a parser when it is first read from. */
export default function DeferredParser(...options: Options): object {
  let parser: object | undefined;
  return new Proxy(
    {},
    {
      get(settings, key) {
        if (!Provided) throw new Error('The Markdown parser is not loaded. Use markdownOf from article/source.ts.');
        parser ??= Object.assign(new Provided(...options), settings);
        return Reflect.get(parser, key);
      },
    },
  );
}
