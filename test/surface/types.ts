import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { ParameterDeclaration } from 'typescript/ast';
import {
  API,
  type Checker,
  type Symbol as Declared,
  ModuleKind,
  ScriptTarget,
  type Signature,
  SymbolFlags,
  type Type,
  TypeFlags,
  TypeFormatFlags,
  type TypeParameter,
} from 'typescript/sync';
import { block, object, report, union } from './layout.js';

const declaredIn = (symbol: Declared | undefined, files: RegExp) =>
  !!symbol?.declarations.length && symbol.declarations.every(({ path }) => files.test(path));
const foreign = (symbol: Declared | undefined) => declaredIn(symbol, /\/node_modules\/|\/lib\.[\w.]+$/);
/** Such as `Omit` and `z.infer`, whose results say more than their names. */
const computes = (alias: Declared) => declaredIn(alias, /\/node_modules\/zod\/|\/lib\.[\w.]+$/);

/**
 * Prints types as the compiler resolves them for a user. An exported or foreign type goes by its name. Any other is
 * spelt out, so renaming an internal type, or deriving it in another way, changes nothing.
 */
class Printer {
  /** Each printed member of a class or interface, by its name with that of its owner. */
  readonly printedMembers = new Map<string, Declared>();
  readonly #printed = new Map<string, string>();
  readonly #names = new Map<number, string>();
  /** By the type's id, since the compiler forgets an alias such as `z.infer<…>` where it is used. */
  readonly #aliases = new Map<number, string>();

  constructor(
    readonly checker: Checker,
    exported: (readonly [string, Declared])[],
  ) {
    for (const [name, symbol] of exported) {
      this.#names.set(symbol.id, name);
      if (!(symbol.flags & SymbolFlags.TypeAlias)) continue;
      const type = checker.getDeclaredTypeOfSymbol(symbol);
      const generic = type.getAliasSymbol()?.id === symbol.id && type.getAliasTypeArguments().length > 0;
      if (!generic && !type.isIntrinsicType()) this.#aliases.set(type.id, name);
    }
  }

  declaration(name: string, symbol: Declared, isValue: boolean): string {
    const { checker } = this;
    if (symbol.flags & (SymbolFlags.Function | SymbolFlags.Variable))
      return this.#member(`function ${name}`, checker.getTypeOfSymbol(symbol));
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    if (!type.isClassOrInterface()) {
      const generics = type.getAliasSymbol()?.id === symbol.id ? this.#generics(type.getAliasTypeArguments()) : '';
      return `type ${name}${generics} = ${this.#shape(type)}`;
    }
    const bases = (type.getBaseTypes() ?? []).filter((base) => foreign(base.getSymbol()));
    const extended = bases.flatMap((base) => (base.isClassOrInterface() ? ` extends ${this.#type(base)}` : []));
    const head = `${name}${this.#generics(type.getLocalTypeParameters())}${extended.join('')}`;
    if (!isValue) return `interface ${head} ${block(this.#members(type))}`;
    const ofClass = checker.getTypeOfSymbol(symbol);
    const made = ofClass.getConstructSignatures().map((one) => `new${this.#signature(one, ': ')}`);
    const statics = this.#members(ofClass).flatMap((one) => (one.includes('prototype:') ? [] : `static ${one}`));
    return `class ${head} ${block([...made, ...statics, ...this.#members(type)])}`;
  }

  #type(type: Type, optional = false): string {
    const key = `${type.id} ${optional}`;
    const known = this.#aliases.get(type.id) ?? this.#printed.get(key);
    if (known) return known;
    // What a type that holds itself finds there.
    this.#printed.set(key, 'itself');
    const printed = this.#nameOrShape(type, optional);
    this.#printed.set(key, printed);
    return printed;
  }

  /** A type as a part of a union or an intersection. */
  #part(type: Type): string {
    const printed = this.#type(type);
    return (type.isUnionType() || type.isConditionalType()) && /\s[|?] /.test(printed) ? `(${printed})` : printed;
  }

  #nameOrShape(type: Type, optional: boolean): string {
    const named = (name: string, given: readonly Type[]) =>
      given.length > 0 ? `${name}<${given.map((one) => this.#type(one)).join(', ')}>` : name;
    const [alias, symbol] = [type.getAliasSymbol(), type.getSymbol()];
    const exported = alias && this.#names.get(alias.id);
    if (exported) return named(exported, type.getAliasTypeArguments());
    if (alias && foreign(alias) && !computes(alias)) return alias.name;
    if (symbol && symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface) && !type.isTypeParameter()) {
      const name = this.#names.get(symbol.id) ?? (foreign(symbol) && symbol.name);
      if (name) return named(name, this.#arguments(type));
    }
    return this.#shape(type, optional);
  }

  #arguments(type: Type): readonly Type[] {
    if (!type.isTypeReference()) return [];
    return this.checker.getTypeArguments(type).slice(0, type.getTarget().getTypeParameters().length);
  }

  #shape(type: Type, optional = false): string {
    const origin = (type.isUnionType() && type.getOrigin()) || type;
    if (origin.isUnionType()) {
      const options = origin.getTypes().filter((one) => !(optional && one.flags & TypeFlags.Undefined));
      const printed = options.map((one) => (one.isUnionType() ? this.#type(one) : this.#part(one)));
      const both = printed.includes('true') && printed.includes('false');
      return union(printed.map((one) => (both && /^(true|false)$/.test(one) ? 'boolean' : one)));
    }
    if (origin !== type) return this.#shape(origin);
    if (type.isIntersectionType()) {
      const parts = type.getTypes();
      if (parts.some((part) => !part.isObjectType() || this.checker.isArrayType(part)))
        return parts.map((part) => this.#part(part)).join(' & ');
    } else if (type.isTupleType()) {
      return `[${this.#arguments(type).map((one) => this.#type(one))}]`;
    } else if (!type.isObjectType() || (type.isMappedType() && this.#members(type).length === 0)) {
      return this.checker.typeToString(type, undefined, TypeFormatFlags.NoTruncation | TypeFormatFlags.InTypeAlias);
    }
    const calls = type.getCallSignatures().map((one) => `(${this.#signature(one, ' => ')})`);
    return calls.length > 0 ? calls.join(' & ') : object(this.#members(type));
  }

  #members(type: Type): string[] {
    const { checker } = this;
    const inherits = type.isClassOrInterface() || type.getConstructSignatures().length > 0;
    const owner = type.getSymbol();
    const properties = type
      .getProperties()
      .filter((one) => !one.name.includes('#') && !(inherits && foreign(one)))
      .map((one) => [one.name.replace(/^__@(\w+)@\d+$/, '[Symbol.$1]'), one] as const)
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, one]) => {
        if (owner && owner.flags & (SymbolFlags.Class | SymbolFlags.Interface) && name !== 'prototype')
          this.printedMembers.set(`${owner.name}.${name}`, one);
        const optional = (one.flags & SymbolFlags.Optional) !== 0;
        const head = `${checker.isReadonlySymbol(one) ? 'readonly ' : ''}${name}${optional ? '?' : ''}`;
        const held = checker.getTypeOfSymbol(one);
        return one.flags & SymbolFlags.Method && !optional
          ? this.#member(head, held)
          : `${head}: ${this.#type(held, optional)}`;
      });
    const indexes = type.getIndexInfos().map((one) => `[${this.#type(one.keyType)}]: ${this.#type(one.valueType)}`);
    return [...properties, ...indexes];
  }

  #member(head: string, type: Type): string {
    const overloads = type.getCallSignatures().map((one) => head + this.#signature(one, ': '));
    return overloads.join('\n') || `${head}: ${this.#type(type)}`;
  }

  #signature(signature: Signature, arrow: string): string {
    const parameters = signature.getParameters().map((one, index, all) => {
      const rest = signature.hasRestParameter && index === all.length - 1;
      const optional = !!(one.valueDeclaration?.resolve() as ParameterDeclaration | undefined)?.questionToken;
      const name = `${rest ? '...' : ''}${one.name.replace(/^__\d+$/, 'options')}${optional ? '?' : ''}`;
      return `${name}: ${this.#type(this.checker.getTypeOfSymbol(one), optional)}`;
    });
    const generics = this.#generics(signature.getTypeParameters());
    return `${generics}(${parameters.join(', ')})${arrow}${this.#type(signature.getReturnType())}`;
  }

  #generics(parameters: readonly Type[]): string {
    const printed = (parameters as TypeParameter[]).map((one) => {
      const [bound, fallback] = [one.getConstraint(), one.getDefault()];
      return `${one.getSymbol()?.name}${bound ? ` extends ${this.#type(bound)}` : ''}${fallback ? ` = ${this.#type(fallback)}` : ''}`;
    });
    return printed.length > 0 ? `<${printed.join(', ')}>` : '';
  }
}

/** Prints all that the entry points in package.json export, from the built declarations, and hands it to `read`. */
function readTypes<T>(root: string, read: (text: string, printer: Printer) => T) {
  const { exports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const entries = Object.entries<{ types: string; default: string }>(exports);
  const values = entries.map(([, entry]) => createRequire(import.meta.url)(join(root, entry.default)));
  const files = entries.map(([, entry]) => join(root, entry.types));
  const api = new API({ cwd: root });
  try {
    const options = { strict: true, module: ModuleKind.NodeNext, target: ScriptTarget.ES2023, types: ['node'] };
    const { checker } = api.createProgram(files, options).getProject();
    const modules = checker
      .getSymbolOfSourceFile(files)
      .map((module) =>
        (module ? checker.getExportsOfModule(module) : [])
          .map((one) => [one.name, one.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(one) : one] as const)
          .sort(([a], [b]) => (a < b ? -1 : 1)),
      );
    const printer = new Printer(checker, modules.flat());
    const text = report(
      entries.flatMap(([path], index) => [
        `# coslate${path.slice(1)}`,
        ...(modules[index] ?? []).map(([name, symbol]) => printer.declaration(name, symbol, name in values[index])),
      ]),
    );
    return read(text, printer);
  } finally {
    api.close();
  }
}

export const typesReport = (root: string) => readTypes(root, (text) => text);

/** What an editor's tooltip says of each member of a class or interface that a user can reach, exported or not. */
export const tooltips = (root: string) =>
  readTypes(root, (_text, { printedMembers, checker }) =>
    [...printedMembers].map(([name, symbol]) => ({ name, comment: symbol.getDocumentationComment(checker) })),
  );
