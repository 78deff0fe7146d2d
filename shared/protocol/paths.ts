export const pathOf = (partition: string, name: string, key?: string): string =>
  `${partition}:${name}${key === undefined ? '' : `/${key}`}`;

export const partitionOfPath = (path: string): string => path.split(':', 1)[0] ?? '';

/** Makes a test of whether a path is one of `scope`, or lies under one. */
export function within(scope: readonly string[]): (path: string) => boolean {
  const wanted = new Set(scope);
  return (path) => {
    if (wanted.has(path)) return true;
    const colon = path.indexOf(':');
    if (colon < 0) return false;
    if (wanted.has(path.slice(0, colon))) return true;
    for (let end = path.indexOf('/', colon); end >= 0; end = path.indexOf('/', end + 1))
      if (wanted.has(path.slice(0, end))) return true;
    return false;
  };
}
