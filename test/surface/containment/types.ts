import {
  bracketed,
  type Field,
  fieldsOf,
  instantiate,
  optionsOf,
  paragraphs,
  referenceOf,
  signatureOf,
  split,
} from './notation.js';

/** Whether a program gives a value or gets it. */
export type Flow = 'in' | 'out' | 'unknown';
const REVERSED = { in: 'out', out: 'in', unknown: 'unknown' } as const;

type Declarations = Map<string, { generics: string; type: string }>;

/** Of several ways to match something, the losses of the best. */
export const fewest = (ways: string[][], otherwise: string) =>
  ways.toSorted((a, b) => a.length - b.length)[0] ?? [otherwise];

/** Finds what an old type had and a new one lacks. Additions are no loss, unless a program must now give them. */
export class Comparison {
  /** The declared types that were met on both sides, and how. Each is compared once, under its own name. */
  readonly met = new Set<`${string} ${Flow}`>();

  constructor(
    readonly before: Declarations = new Map(),
    readonly after: Declarations = new Map(),
  ) {}

  types(path: string, old: string, now: string, flow: Flow): string[] {
    // The same words mean the same type, unless they name one that is declared elsewhere.
    if (old === now && !old.match(/\b[A-Z]\w*/g)?.some((name) => this.before.has(name))) return [];
    const offered = optionsOf(now).flatMap((one) => [one, ...this.#expand(one, this.after)]);
    return optionsOf(old).flatMap((option) => {
      const candidates = offered.includes(option) ? [option] : offered;
      const tried = candidates.map((one) => this.#option(path, option, one, flow)).filter((one) => one !== undefined);
      const parts = tried.length === 0 ? this.#expand(option, this.before) : [];
      if (parts.length > 0) return parts.flatMap((part) => this.types(path, part, now, flow));
      return fewest(tried, `${path}: ${option.replaceAll(/\s+/g, ' ').slice(0, 60)} is gone`);
    });
  }

  /** The options that a declared type stands for. */
  #expand(type: string, declarations: Declarations, seen: string[] = []): string[] {
    const { name = '', given } = referenceOf(type) ?? {};
    const declared = declarations.get(name);
    if (!declared || seen.includes(name)) return [];
    const options = optionsOf(instantiate(declared.type, declared.generics, given));
    return options.flatMap((one) => [one, ...this.#expand(one, declarations, [...seen, name])]);
  }

  /** Gives nothing if the two are of different kinds. */
  #option(path: string, old: string, now: string, flow: Flow): string[] | undefined {
    if (flow !== 'out' && /^(any|Any|unknown|object)$/.test(now)) return [];
    const [oldParts, parts] = [split(old, ' & '), split(now, ' & ')];
    if (oldParts.length > 1 || parts.length > 1) {
      const all = parts.map((one) => `(${one})`).join(' | ');
      return oldParts.flatMap((part) => this.types(path, part, all, flow));
    }
    const [oldFields, fields] = [fieldsOf(old), fieldsOf(now)];
    if (oldFields && fields) return this.#fields(path, oldFields, fields, flow);
    const [oldCall, call] = [signatureOf(old), signatureOf(now)];
    if (oldCall && call)
      return [
        ...this.#parameters(path, oldCall.parameters, call.parameters, REVERSED[flow]),
        ...(oldCall.result === 'void' ? [] : this.types(`${path}()`, oldCall.result, call.result, flow)),
      ];
    const [oldName, name] = [referenceOf(old), referenceOf(now)];
    if (!oldName || oldName.name !== name?.name) return old === now ? [] : undefined;
    if (this.before.has(name.name)) this.met.add(`${name.name} ${flow}`);
    return oldName.given.flatMap((one, index) => this.types(path, one, name.given[index] ?? '', flow));
  }

  #fields(path: string, old: Field[], now: Field[], flow: Flow) {
    const added = now.filter((field) => !old.some(({ name }) => name === field.name));
    return [
      ...old.flatMap((field) => {
        const at = `${path}.${field.name}`;
        const overloads = now.filter(({ name }) => name === field.name || (flow !== 'out' && name === '[string]'));
        return fewest(
          overloads.map((one) => this.field(at, field, one, flow)),
          `${at} is gone`,
        );
      }),
      ...this.required(path, added, flow),
    ];
  }

  #parameters(path: string, old: Field[], now: Field[], flow: Flow) {
    return [
      ...old.flatMap((one, index) => {
        const at = `${path}(${one.name})`;
        return now[index] ? this.field(at, one, now[index], flow) : `${at} is gone`;
      }),
      ...this.required(path, now.slice(old.length), flow),
    ];
  }

  required(path: string, added: Field[], flow: Flow) {
    return added.flatMap((one) => (flow === 'in' && !one.optional ? `${path} needs ${one.name}` : []));
  }

  field(path: string, old: Field, now: Field, flow: Flow) {
    return [
      ...(flow === 'in' && old.optional && !now.optional ? [`${path} is now required`] : []),
      ...(flow === 'out' && !old.optional && now.optional ? [`${path} may now be missing`] : []),
      ...(old.fallback && old.fallback !== now.fallback ? [`${path} no longer defaults to ${old.fallback}`] : []),
      ...this.types(path, old.type, now.type, flow),
    ];
  }
}

/** Each export with its entry point. */
function exportsOf(report: string) {
  let entry = '';
  return paragraphs(report).flatMap((paragraph) => {
    if (paragraph.startsWith('# ')) entry = paragraph.slice(2);
    const [, kind, name = '', after = ''] = /^(class|function|interface|type) (\w+)(.*)/s.exec(paragraph) ?? [];
    if (!kind) return [];
    const [generics, rest] = bracketed(after, '<');
    const [, bases = '', body = ''] = /^(extends [^{]*)?=?(.*)/s.exec(rest) ?? [];
    const type = kind === 'function' ? `{ ${paragraph.replaceAll(/^function /gm, '')} }` : body.trim();
    return { entry, name, kind, generics, bases, type };
  });
}

/** `handles` are the types that a program can pass but only Coslate can make, so that they may gain members. */
export function libraryLosses(oldReport: string, report: string, handles: string[]) {
  const [old, now] = [exportsOf(oldReport), exportsOf(report)];
  const typesIn = (all: typeof old) =>
    new Map(all.flatMap((one) => (one.kind === 'function' ? [] : [[one.name, one]])));
  const comparison = new Comparison(typesIn(old), typesIn(now));

  function compare(before: (typeof old)[number], flow: Flow) {
    const { entry, name, kind } = before;
    const after = now.find((one) => one.entry === entry && one.name === name);
    if (!after || (/class|function/.test(kind) && after.kind !== kind)) return [`${name} is gone from ${entry}`];
    if (before.bases && before.bases !== after.bases) return [`${name} no longer ${before.bases.trim()}`];
    const added = split(after.generics, ',').slice(split(before.generics, ',').length);
    return [
      ...added.flatMap((one) => (one.includes(' = ') ? [] : `${name} needs the type argument ${one}`)),
      ...comparison.types(kind === 'function' ? entry : name, before.type, instantiate(after.type, added.join()), flow),
    ];
  }

  const losses = old.flatMap((one) => compare(one, /class|function/.test(one.kind) ? 'out' : 'unknown'));
  // The set grows while it is read, until it has every type that a program can reach.
  for (const met of comparison.met) {
    const [name = '', flow] = met.split(' ');
    for (const one of old.filter((declared) => declared.name === name))
      losses.push(...compare(one, handles.includes(name) ? 'out' : (flow as Flow)));
  }
  return losses;
}
