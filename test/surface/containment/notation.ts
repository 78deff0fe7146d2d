// Reads the notation in which the reports print types.

const TOKEN = /"(?:\\.|[^"\\])*"|'[^']*'|[=-]>| [=&] |[()[\]{}<>|;,:=\n ]/g;

/** The punctuation of a text that is outside all quotes and brackets, with the outermost brackets themselves. */
function* topLevel(text: string) {
  let depth = 0;
  for (const token of text.matchAll(TOKEN)) {
    if (')]}>'.includes(token[0])) depth--;
    if (depth === 0) yield token;
    if ('([{<'.includes(token[0])) depth++;
  }
}

export function split(text: string, ...separators: string[]) {
  const parts: string[] = [];
  let start = 0;
  for (const { 0: token, index } of separators.some((one) => text.includes(one)) ? topLevel(text) : []) {
    if (!separators.includes(token)) continue;
    parts.push(text.slice(start, index));
    start = index + token.length;
  }
  return [...parts, text.slice(start)].map((part) => part.trim()).filter(Boolean);
}

/** What is inside the bracket that a text starts with, and what follows it. Without that bracket, nothing is inside. */
export function bracketed(text: string, bracket: string): [inside: string, rest: string] {
  if (!text.startsWith(bracket)) return ['', text.trim()];
  const [, end] = topLevel(text);
  return [text.slice(1, end.index), text.slice(end.index + 1).trim()];
}

/** A report's paragraphs, in which a union that was spread over lines is on one. */
export const paragraphs = (report: string) =>
  report
    .replaceAll(/\n +\|(?=\s)/g, ' |')
    .trim()
    .split('\n\n');

/** The options of a union. */
export function optionsOf(type: string): string[] {
  return split(type, '|').flatMap((option) => {
    const [inside, rest] = bracketed(option, '(');
    return inside && !rest && split(inside, '=>', ':').length === 1 ? optionsOf(inside) : option;
  });
}

export interface Field {
  name: string;
  type: string;
  optional: boolean;
  fallback?: string;
}

/** A field or a parameter. A method is a field whose type is a function. */
export function fieldOf(text: string): Field {
  const [, name = text, mark, rest = ''] =
    /^(?:readonly )?((?:static |\.\.\.)?(?:\[.*?\]|[^\s:?(<]+))(\??)(.*)/s.exec(text) ?? [];
  if (!rest.startsWith(':')) return { name, optional: false, type: rest && `(${rest})` };
  const [type = '', fallback] = split(rest.slice(1), ' = ');
  return { name, type, fallback, optional: mark === '?' || /^(\.\.\.|\[)/.test(name) };
}

/** The fields of an object type, or nothing if it is another type. */
export function fieldsOf(type: string) {
  const [inside, rest] = bracketed(type, '{');
  return rest ? undefined : split(inside, ';', '\n').map(fieldOf);
}

/** Puts types in the place of type parameters: those given, or else the parameters' defaults. */
export function instantiate(type: string, parameters: string, given: string[] = []) {
  return split(parameters, ',').reduce((text, parameter, index) => {
    const value = given[index] ?? split(parameter, ' = ')[1];
    return value ? text.replaceAll(new RegExp(`\\b${parameter.split(/\s/)[0]}\\b`, 'g'), () => value) : text;
  }, type);
}

/** The parts of a function type, as called without type arguments, or nothing if it is another type. */
export function signatureOf(type: string) {
  const [inside, rest] = bracketed(type, '(');
  const [generics, call] = bracketed(inside, '<');
  const [parameters, result] = bracketed(instantiate(call, generics), '(');
  if (rest || !/^(:|=>)/.test(result)) return undefined;
  return { parameters: split(parameters, ',').map(fieldOf), result: result.replace(/^(:|=>)/, '').trim() };
}

/** The parts of `Name`, `Name<A, B>` or Python's `Name[A, B]`, or nothing if it is another type. */
export function referenceOf(type: string) {
  const [, name, after = ''] = /^([\w.]+)(.*)/s.exec(type) ?? [];
  const [given, rest] = bracketed(after, after.startsWith('[') ? '[' : '<');
  return name && !rest ? { name, given: split(given, ',') } : undefined;
}
