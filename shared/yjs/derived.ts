const DERIVED = Symbol('derived');

/** Something that is worked out from a Yjs type and follows its changes, such as an index of its content. */
export interface Derived {
  /** Stops following the type. */
  detach(): void;
  /** Given if it can go on after writes to the type were undone in place. The type's observers fire afterwards. */
  rolledBack?(): void;
}

type Holder = { [DERIVED]?: Map<unknown, Derived> };

/** The one instance of a class for a Yjs type. It is made on first use and kept on the type, so it ends with it. */
export function derived<Root extends object, T extends Derived>(root: Root, Class: new (root: Root) => T): T {
  const holder: Root & Holder = root;
  const instances = holder[DERIVED] ?? new Map<unknown, Derived>();
  if (!holder[DERIVED]) Object.defineProperty(holder, DERIVED, { value: instances });
  if (!instances.has(Class)) instances.set(Class, new Class(root));
  // Each instance is stored under its own class.
  return instances.get(Class) as T;
}

/** Call it when a type is changed in a way that no Yjs transaction could. */
export function forgetDerived(root: object): void {
  const holder: Holder = root;
  for (const instance of holder[DERIVED]?.values() ?? []) instance.detach();
  holder[DERIVED]?.clear();
}

/** Call it when writes to a type have been undone in place. It forgets only what cannot follow that. */
export function rollBackDerived(root: object): void {
  const holder: Holder = root;
  for (const [Class, instance] of holder[DERIVED] ?? []) {
    if (instance.rolledBack) instance.rolledBack();
    else if (holder[DERIVED]?.delete(Class)) instance.detach();
  }
}
