type Class<T> = { readonly prototype: T } & (abstract new (...args: never) => T);

/**
 * Gives a class the methods and getters of its parts. Each goes on the class's prototype and passes the call on to
 * the instance's own part. For the types, declare an interface of the class's name that extends the parts.
 */
export function delegate<Whole>(
  whole: Class<Whole>,
  parts: readonly Class<object>[],
  partsOf: (whole: Whole) => readonly object[],
): void {
  for (const Part of parts) {
    for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(Part.prototype))) {
      if (name === 'constructor') continue;
      function forward(this: Whole, ...args: unknown[]): unknown {
        const part = partsOf(this).find((one) => one instanceof Part);
        return Reflect.apply(member.get ?? member.value, part, args);
      }
      Object.defineProperty(whole.prototype, name, { ...member, [member.get ? 'get' : 'value']: forward });
    }
  }
}
