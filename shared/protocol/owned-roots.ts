import type * as Y from 'yjs';
import type { Work } from '../base/slices.js';

/** One root, or a family of roots, in which a feature stores its data, and how the core must treat them. */
export interface OwnedRoot {
  /** The partitions in which it is the feature's. In any other, a root of this name is its writer's. */
  readonly in: 'shared' | 'ledger' | 'private' | 'any';
  /** The whole name with the kind of handle, such as `map:machines`. A value of the same name is its writer's. */
  readonly root: string | RegExp;
  /** The feature shows it in its own way, so prompts and tools do not list it as plain state. */
  readonly ownView?: true;
  /** Like `ownView`. Besides, a change to it makes a reading stale only if the reading names it. */
  readonly bookkeeping?: true;
  /** In the ledger: decisions rest on it, so a change to it makes a reading stale. No other change there does. */
  readonly decisive?: true;
  /** One root of the ledger: even a viewer can add to it, so it may not use the headroom that a full ledger keeps. */
  readonly noHeadroom?: true;
  /**
   * `kept` stays as it is when its partition is restored. `withShared` is in the ledger, and is restored with `shared`.
   * So is `onRequest`, but only if the caller asks that work be taken back too.
   */
  readonly restore?: 'kept' | 'withShared' | 'onRequest';
  /** It holds one kind of a text's annotations. `text` gets the first group of `root`, and gives the text's name. */
  readonly annotations?: { readonly kind: string; text(key: string): string };
}

/** Gives the document that a root, or a key of it, is about, with its present path. */
export type SubjectOf = (
  root: string,
  key?: string,
) => { readonly document?: string; readonly path: string } | undefined;

/** A partition's content. */
type Content = { readonly name: string; readonly doc: Y.Doc };

/** How history speaks of things that have a path, which may differ from the names of their roots. */
export interface Subjects {
  /** Whether a root may be about one. No content is read for any other. */
  concerns(root: string): boolean;
  in(content: Content): Work<SubjectOf>;
  /** The id of the one that is or was last at a path. Throws if there has been none. */
  idOf(content: Content, address: Partial<Record<'path' | 'document', string | undefined>>): string;
}

/** A handle. Each kind has names of its own. */
interface Address {
  readonly kind: string;
  readonly name: string;
}

/** The roots that some features own. Whatever treats a feature's data specially asks here, and knows no names itself. */
export class OwnedRoots {
  readonly all: readonly OwnedRoot[];
  readonly subjects: Subjects | undefined;

  constructor(features: readonly { readonly roots?: readonly OwnedRoot[]; readonly subjects?: Subjects }[]) {
    this.subjects = features.find(({ subjects }) => subjects)?.subjects;
    this.all = features.flatMap(({ roots = [] }) => roots);
  }

  /** The declaration of a root, if a feature owns it. */
  find(partition: string, root: string): OwnedRoot | undefined {
    const [scope] = partition.split('/', 1);
    return this.all.find(
      (owned) =>
        (owned.in === 'any' || owned.in === scope) &&
        (typeof owned.root === 'string' ? owned.root === root : owned.root.test(root)),
    );
  }

  isBookkeeping(partition: string, { kind, name }: Address): boolean {
    return this.find(partition, `${kind}:${name}`)?.bookkeeping === true;
  }

  /** Whether a handle is left out where plain state is listed. */
  isBuiltIn(partition: string, { kind, name }: Address): boolean {
    const owned = this.find(partition, `${kind}:${name}`);
    return (owned?.ownView ?? owned?.bookkeeping) === true;
  }

  /** If a root holds annotations, their kind and the name of their text. */
  annotationsIn(partition: string, root: string): { kind: string; text: string } | undefined {
    const owned = this.find(partition, root);
    if (!owned?.annotations) return undefined;
    return { kind: owned.annotations.kind, text: owned.annotations.text(root.match(owned.root)?.[1] ?? '') };
  }
}
