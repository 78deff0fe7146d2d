import { paragraphs, split } from './notation.js';
import { Comparison } from './types.js';

const comparison = new Comparison();

const gone = (path: string, old: string[], now: string[]) =>
  old.flatMap((one) => (now.includes(one) ? [] : `${path}: ${one.trim()} is gone`));

/** Pairs each old part with the new one whose name, the first match of `pattern`, is the same. */
function paired(
  old: string[],
  now: string[],
  pattern: RegExp,
  compare: (...pair: [string, string, string]) => string[],
) {
  const nameOf = (text: string) => pattern.exec(text)?.[0] ?? text;
  const byName = new Map(now.map((one) => [nameOf(one), one]));
  return old.flatMap((before) => {
    const name = nameOf(before);
    const after = byName.get(name);
    return after === undefined ? `${name} is gone` : compare(name, before.slice(name.length), after.slice(name.length));
  });
}

/** For error codes and metrics, which have a line each. */
export const lineLosses = (old: string, now: string) =>
  paired(old.trim().split('\n'), now.split('\n'), /^\w+/, (name, a, b) => (a === b ? [] : [`${name} has changed`]));

/** For the replies of commands and tools. */
export const replyLosses = (old: string, now: string) =>
  paired(paragraphs(old), paragraphs(now), /^.*?(?= (\{|Array<))/, (name, a, b) => comparison.types(name, a, b, 'out'));

export const toolLosses = (old: string, now: string) =>
  paired(paragraphs(old), paragraphs(now), /^\w+/, (name, a, b) => {
    if (name === 'resources') return gone(name, a.split('\n'), b.split('\n'));
    const [[oldEffect = '', oldInput = ''], [effect = '', input = '']] = [split(a, ' '), split(b, ' ')];
    return [...gone(name, [oldEffect], [effect]), ...comparison.types(name, oldInput, input, 'in')];
  });

/** Whoever may call an operation of one of these may call those before it. */
const ACCESS = ['member', 'commenter', 'editor', 'owner', 'admin'];

export const routeLosses = (old: string, now: string) =>
  paired(paragraphs(old), paragraphs(now), /^an error|^.*/, (route, a, b) => {
    if (route === 'an error') return comparison.types(route, a, b, 'out');
    if (!route.startsWith('POST ')) return gone(route, a.split('\n'), b.split('\n'));
    const name = route.replace(/.*\//, '');
    const [before, after] = [a, b].map((text) => {
      const [traits = '', input = '', output = ''] = text.trim().split(/\n {2}(?:in|out) /);
      return { traits: traits.split(', '), input, output };
    });
    const rank = ACCESS.indexOf(after.traits[0]);
    return [
      ...gone(name, before.traits, [...after.traits, ...(rank < 0 ? [] : ACCESS.slice(rank))]),
      ...comparison.types(`${name} in`, before.input, after.input, 'in'),
      ...comparison.types(`${name} out`, before.output, after.output, 'out'),
    ];
  });

/** What a flag or an argument takes: its placeholder, its choices, its default and its variable. */
function traitLosses(path: string, old: string, now: string) {
  const traitsOf = (text: string) =>
    text
      .replace(/<[\w=-]+/, '<')
      .replace(/\[[\w=-]+/, '[')
      .split(/ {2}|\|/)
      .map((one) => one.trim());
  const [before, after] = [traitsOf(old), traitsOf(now)];
  const relaxed = ['required', after[0].replace('[', '<').replace(']', '>')];
  const tightened = after.includes('required') && !before.includes('required');
  return [...gone(path, before, [...after, ...relaxed]), ...(tightened ? [`${path} is now required`] : [])];
}

export const commandLosses = (old: string, now: string) =>
  paired(paragraphs(old), paragraphs(now), /^[a-z][\w -]*?(?= [<[]|$)/m, (command, a, b) => {
    const [[oldHead = '', ...oldFlags], [head = '', ...flags]] = [a.split(/\n */), b.split(/\n */)];
    const [oldArguments, given] = [oldHead, head].map((text) => text.split(/ (?=[<[])/).slice(1));
    const flag = /^(-\w, )?[\w-]+/;
    const added = flags.filter((one) => !oldFlags.some((before) => flag.exec(before)?.[0] === flag.exec(one)?.[0]));
    const needed = [
      ...given.slice(oldArguments.length).filter((one) => one.startsWith('<')),
      ...added.filter((one) => one.includes('  required')),
    ];
    return [
      ...oldArguments.flatMap((one, index) => traitLosses(`${one.split(' ')[0]}`, one, given[index] ?? '')),
      ...paired(oldFlags, flags, flag, traitLosses),
      ...needed.map((one) => `needs ${one.split(' ')[0]}`),
    ].map((loss) => `${command} ${loss}`);
  });
