import { InvalidArgumentError } from 'commander';

export const DEFAULT_DATA = '.coslate';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

/** Parses `90s`, `5m` and the like into milliseconds. */
export function parseDuration(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)(ms|s|m|h|d|w)$/.exec(text) ?? [];
  const ms = Math.round(Number(amount) * (UNIT_MS[unit] ?? 0));
  if (Number.isSafeInteger(ms) && ms > 0) return ms;
  throw new InvalidArgumentError('Give a number above 0 with a unit (ms, s, m, h, d or w), such as 5m.');
}

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(
      `Give a whole number from ${min}${max < Number.MAX_SAFE_INTEGER ? ` to ${max}` : ''}.`,
    );
  };
}

/** An empty path, which is what an unset shell variable gives, would otherwise mean the current folder. */
export function parsePath(text: string): string {
  if (text) return text;
  throw new InvalidArgumentError('The path is empty.');
}

/** For a flag that may be repeated. */
export const collect = (text: string, earlier: readonly string[] = []): string[] => [...earlier, text];
