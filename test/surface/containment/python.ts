import { readFileSync } from 'node:fs';
import { bracketed, type Field, paragraphs, split } from './notation.js';
import { Comparison, fewest } from './types.js';

/** The report has the names of these private aliases, but not what they stand for. */
const ALIASES = Object.entries({ When: '_wire.py', PartitionRef: '_async/link.py' }).map(([name, file]) => {
  const source = readFileSync(new URL(`../../../client/python/src/coslate/${file}`, import.meta.url), 'utf8');
  return [name, { generics: '', type: new RegExp(`^${name}\\b.* = (.*)`, 'm').exec(source)?.[1] ?? '' }] as const;
});

const comparison = new Comparison(new Map(), new Map(ALIASES));
const unquoted = (type: string) => type.replace(/^'([A-Z].*)'$/, '$1');

function fieldOf(text: string): Field {
  const [declared = '', fallback] = split(text, '=', ' = ');
  const [name = '', type = ''] = split(declared, ':');
  return { name, type: unquoted(type), fallback, optional: fallback !== undefined || name.startsWith('*') };
}

/** Those of `now` before `places` can be given by position, as could those of `old` before `oldPlaces`. */
function parameterLosses(path: string, old: Field[], now: Field[], oldPlaces: number, places: number) {
  const added = now.filter((one) => !old.some(({ name }) => name === one.name));
  return [
    ...old.flatMap((one, index) => {
      const at = `${path}(${one.name})`;
      const place = now.findIndex(({ name }) => name === one.name);
      if (!now[place]) return `${at} is gone`;
      if (index < oldPlaces && (place !== index || place >= places)) return `${at} has lost its place`;
      return comparison.field(at, one, now[place], 'in');
    }),
    ...comparison.required(path, added, 'in'),
  ];
}

function functionOf(line: string) {
  const [, head, after = ''] = /^(.*?def) \w+(.*)/.exec(line) ?? [];
  const [inside, result] = bracketed(after, '(');
  // An asynchronous generator is called like a plain function that returns one.
  const kind = result.startsWith('-> AsyncIterator') ? head?.replace('async def', 'def') : head;
  const all = split(inside, ',').map(fieldOf);
  const star = all.findIndex(({ name }) => name.startsWith('*'));
  const parameters = all.filter(({ name }) => name !== '*');
  return { kind, parameters, places: star < 0 ? all.length : star, result: unquoted(result.replace('-> ', '')) };
}

function memberLosses(path: string, oldLine: string, line: string) {
  if (oldLine === line) return [];
  const [old, now] = [functionOf(oldLine), functionOf(line)];
  if (!old.kind || old.kind !== now.kind) return [`${path} is no longer "${oldLine}"`];
  return [
    ...parameterLosses(path, old.parameters, now.parameters, old.places, now.places),
    ...(old.result === 'None' ? [] : comparison.types(`${path}()`, old.result, now.result, 'out')),
  ];
}

const nameOf = (line: string) => /^(?:.*?def |class |self\.)?(\w+)/.exec(line)?.[1];

/** The lines of each public name, which are those of its home if it is imported. */
function namesOf(report: string) {
  const names = new Map<string, string[]>();
  let module = '';
  for (const paragraph of paragraphs(report)) {
    if (paragraph.startsWith('# ')) module = paragraph.slice(2);
    else names.set(`${module}.${nameOf(paragraph)}`, paragraph.split(/\n */));
  }
  for (const [path, lines] of names) {
    const [, name, home] = /^(\w+), from (.*)/.exec(lines[0] ?? '') ?? [];
    names.set(path, names.get(`${home}.${name}`) ?? lines);
  }
  return names;
}

const basesOf = (head: string) => split(/\((.*)\)/.exec(head)?.[1] ?? '', ',');
/** A record's fields are the parameters of its constructor. */
const isRecord = (members: string[]) => members.every((line) => /^\w+: /.test(line));

function constructorOf(members: string[]) {
  const fields = members.filter((line) => isRecord([line]));
  const positional = fields.filter((line) => !line.includes('kw_only=True'));
  return { parameters: [...new Set([...positional, ...fields])].map(fieldOf), places: positional.length };
}

export function pythonLosses(oldReport: string, report: string) {
  const names = namesOf(report);
  return [...namesOf(oldReport)].flatMap(([path, [oldHead = '', ...old]]) => {
    const [head, ...now] = names.get(path) ?? [];
    if (!head) return `${path} is gone`;
    if (/^\w+ = /.test(oldHead)) return comparison.field(path, literals(oldHead), literals(head), 'in');
    if (!oldHead.startsWith('class ')) return memberLosses(path, oldHead, head);
    const bases = basesOf(oldHead).flatMap((one) =>
      basesOf(head).includes(one) ? [] : `${path} is no longer a ${one}`,
    );
    if (isRecord(old)) {
      const [before, after] = [constructorOf(old), constructorOf(now)];
      return [...bases, ...parameterLosses(path, before.parameters, after.parameters, before.places, after.places)];
    }
    return bases.concat(
      old.flatMap((line) => {
        const at = `${path}.${nameOf(line)}`;
        const ways = now.filter((one) => nameOf(one) === nameOf(line)).map((one) => memberLosses(at, line, one));
        return fewest(ways, `${at} is gone`);
      }),
    );
  });
}

const literals = (line: string) => fieldOf(line.replace(' = ', ': '));
