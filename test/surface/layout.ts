import { expect } from 'vitest';

const WIDTH = 100;

const indent = (text: string) => text.replaceAll(/^/gm, '  ');
const fits = (line: string) => line.length <= WIDTH && !line.includes('\n');

/** One member a line, so that a change shows as the lines that it touches. */
export const block = (members: string[]) => (members.length > 0 ? `{\n${indent(members.join('\n'))}\n}` : '{}');

export function object(members: string[]) {
  const line = `{ ${members.join('; ')} }`;
  return members.length > 0 && fits(line) ? line : block(members);
}

export function union(options: string[]) {
  const sorted = [...new Set(options)].sort();
  const line = sorted.join(' | ');
  return sorted.length === 1 || fits(line) ? line : `\n${indent(sorted.map((one) => `| ${one}`).join('\n'))}`;
}

export const section = (heading: string, lines: string[]) => [heading, ...lines.map(indent)].join('\n');

export const report = (sections: string[]) => `${sections.join('\n\n').replaceAll(/ +$/gm, '')}\n`;

const ADVICE = `The public surface differs from its report. What is released must keep working, so undo a rename, a \
removal or a narrower type. Accept an addition with "npx vitest run test/surface --update", and commit the report`;

export const expectReport = (name: string, text: string) =>
  expect(text).toMatchFileSnapshot(`reports/${name}.txt`, ADVICE);
