const OPENING = /^\ufeff?(---|\+\+\+)[ \t]*\n/;
const YAML_KEY = /^[^\s#>*-][^:]{0,200}:(?:\s|$)|^\{/;

/** The YAML or TOML block at the start of a text, with its last line break; empty if there is none. */
export function frontMatterOf(text: string): string {
  const opening = OPENING.exec(text);
  if (!opening) return '';
  const yaml = opening[1] === '---';
  const closing = (yaml ? /\n(?:---|\.\.\.)[ \t]*(?:\n|$)/ : /\n\+\+\+[ \t]*(?:\n|$)/).exec(text);
  if (!closing) return '';
  // A text may also start with a horizontal rule and have another further down.
  const lines = text.slice(opening[0].length, closing.index).split('\n');
  const entry = lines.find((line) => !/^\s*(?:#|$)/.test(line));
  const isData = entry === undefined ? lines[0] !== '' || lines.length === 1 : YAML_KEY.test(entry.trimStart());
  return !yaml || isData ? text.slice(0, closing.index + closing[0].length) : '';
}

/** The entry for the top-level `title`, which ends with its value. */
function titleEntryIn(frontMatter: string): RegExpExecArray | null {
  return OPENING.exec(frontMatter)?.[1] === '+++'
    ? /^[ \t]*["']?title["']?[ \t]*=[ \t]*("""[\s\S]*?"""|'''[\s\S]*?'''|.*)/m.exec(frontMatter.split(/^\[/m)[0] ?? '')
    : /^["']?title["']?[ \t]*:(.*(?:\n[ \t].*)*)/m.exec(frontMatter);
}

/** Front matter whose `title`, if it has one, is this. */
export function withTitle(frontMatter: string, title: string): string {
  const entry = titleEntryIn(frontMatter);
  if (!entry || titleIn(frontMatter) === title) return frontMatter;
  const end = entry.index + entry[0].length;
  const key = frontMatter.slice(0, end - (entry[1] ?? '').length).trimEnd();
  return `${key} ${JSON.stringify(title)}${frontMatter.slice(end)}`;
}

/** The top-level `title` of front matter, on one line. */
export function titleIn(frontMatter: string): string | undefined {
  const entry = titleEntryIn(frontMatter);
  const value = entry?.[1]?.replace(/\s+/g, ' ').trim() ?? '';
  return scalarOf(value).replace(/\s+/g, ' ').trim().toWellFormed() || undefined;
}

function scalarOf(value: string): string {
  if (/^("""|''')/.test(value)) return value.slice(3, -3);
  if (/^[|>][-+\d]{0,2}(?: |$)/.test(value)) return value.replace(/^\S+/, '');
  const single = /^'((?:[^']|'')*)'/.exec(value)?.[1];
  if (single !== undefined) return single.replaceAll("''", "'");
  const double = /^"((?:[^"\\]|\\.)*)"/.exec(value)?.[1];
  if (double === undefined) return value.replace(/(?:^| )#.*/, '');
  return double.replace(/\\(u[\da-fA-F]{4}|.)/g, (_, code: string) => {
    if (code.length > 1) return String.fromCharCode(Number.parseInt(code.slice(1), 16));
    return 'nrt'.includes(code) ? ' ' : code;
  });
}
