/** A number in JSON's notation, as a whole number and a power of ten. */
function parse(literal: string): [digits: bigint, exponent: number] {
  const [, whole = '0', fraction = '', power = '0'] = /^(-?\d+)(?:\.(\d+))?(?:e([-+]?\d+))?$/i.exec(literal) ?? [];
  return [BigInt(whole + fraction), Number(power) - fraction.length];
}

/** No sum of floats needs more, and text that any client may have written must not make the arithmetic slow. */
const bounded = (literal: string): string =>
  literal.length > 700 || Number(literal) === 0 || !Number.isFinite(Number(literal)) ? `${Number(literal)}` : literal;

/** Gives `a + sign * b` with no rounding. All three are in JSON's notation. */
export function addExactly(a: string, b: string, sign: 1 | -1 = 1): string {
  const [[first, firstPower], [second, secondPower]] = [parse(bounded(a)), parse(bounded(b))];
  const power = Math.min(firstPower, secondPower, 0);
  const sum = first * 10n ** BigInt(firstPower - power) + BigInt(sign) * second * 10n ** BigInt(secondPower - power);
  const digits = `${sum < 0 ? -sum : sum}`.padStart(1 - power, '0');
  const point = digits.length + power;
  const [whole, fraction] = [digits.slice(0, point), digits.slice(point).replace(/0+$/, '')];
  return `${sum < 0 ? '-' : ''}${whole}${fraction && `.${fraction}`}`;
}
