import { indentOf, MAX_DEPTH, Outline, TOP } from './outline.js';

const COMMENT = /^(?:#|\/\/|\/\*|\*(?:\s|\/|$)|<!--|--\s)/;
/** A line that ends what a line as far indented began, or carries on its signature. */
const CLOSER = /^(?:\)|[\]}][^\p{L}]{0,16}$|<\/|(?:end|fi|done|esac)\b)/u;
/** A table of TOML or INI, whose keys are not indented. */
const TABLE = /^\[\[?[^\s[\],][^[\],]{0,200}\]\]?\s{0,64}(?:[#;].{0,200})?$/;

interface Open {
  readonly index: number;
  readonly indent: number;
  /** Whether a brace alone on the next line would begin its body. */
  readonly awaitsBrace: boolean;
}

/** Lines, each with its line break. Indentation says what encloses what, so this needs no grammar of any language. */
export function codeOutline(text: string): Outline {
  const outline = new Outline(text);
  const open: Open[] = [];
  const enclosing = (indent: number): number => open.findLast((line) => line.indent < indent)?.index ?? TOP;
  // Empty lines and comments wait for the next line of code, since their own indentation may mean nothing.
  let waiting: { start: number; end: number; indent: number | undefined }[] = [];
  const addWaiting = (indent: number): void => {
    let deepest = Infinity;
    for (const line of waiting) {
      if (line.indent !== undefined) deepest = Math.min(deepest, Math.max(line.indent, indent));
      const [kind, at] = line.indent === undefined ? (['blank', indent] as const) : (['text', deepest] as const);
      outline.addUnit(line.start, line.end, kind, enclosing(at));
    }
    waiting = [];
  };

  for (let start = 0, end = 0; start < text.length; start = end) {
    end = text.indexOf('\n', start) + 1 || text.length;
    const line = text.slice(start, end);
    const content = line.trim();
    if (content === '' || COMMENT.test(content)) {
      waiting.push({ start, end, indent: content ? indentOf(line) : undefined });
      continue;
    }
    // YAML lets a list stand as far left as its key.
    const indent = TABLE.test(line.trimEnd()) ? -1 : indentOf(line) + (content.startsWith('- ') ? 0.5 : 0);
    const sibling = open.findLast((other) => other.indent === indent);
    const inside = sibling && (CLOSER.test(content) || (content === '{' && sibling.awaitsBrace));
    const reach = inside ? indent + 0.25 : indent;
    addWaiting(reach);
    while ((open.at(-1)?.indent ?? -Infinity) >= reach) open.pop();
    const index = outline.addUnit(start, end, 'text', open.at(-1)?.index ?? TOP, content);
    const awaitsBrace = !/[,;{}\]]$/.test(content);
    if (inside) open[open.length - 1] = { ...sibling, awaitsBrace };
    else if (open.length < MAX_DEPTH) open.push({ index, indent, awaitsBrace });
  }
  addWaiting(0);
  return outline;
}
