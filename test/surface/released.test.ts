import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FIXTURES, releases } from '../compatibility/fixtures.js';
import { releasedFile } from '../support/first-release.js';
import { commandLosses, lineLosses, replyLosses, routeLosses, toolLosses } from './containment/interfaces.js';
import { pythonLosses } from './containment/python.js';
import { libraryLosses } from './containment/types.js';

// The other tests here hold the reports to the built product. These hold them to the reports of each release: those
// in the commit of 0.1.0, and those that `npm run fixtures` has kept since.

/** Only Coslate makes these, so a program that passes one on passes its new members too. */
const HANDLES = ['Replica', 'Partition'];

const CHECKS = {
  library: (old: string, now: string) => libraryLosses(old, now, HANDLES),
  python: pythonLosses,
  http: routeLosses,
  commands: commandLosses,
  'command-output': replyLosses,
  mcp: toolLosses,
  'mcp-replies': replyLosses,
  errors: lineLosses,
  metrics: lineLosses,
};
type Report = keyof typeof CHECKS;

/** By release, what looks like a loss, and why no program meets it. An entry that no longer applies fails the test too. */
const EXEMPT: Record<string, Partial<Record<Report, string[]>>> = {
  '0.1.0': {
    http: [
      // Only a tool message in the AI SDK's shape has none, and 0.1.0 refused those.
      'context.build out.messages.tool_call_id may now be missing',
      'conversation.get out.messages.tool_call_id may now be missing',
    ],
    mcp: [
      // These are hints to the host. The tools have gained actions that delete.
      'feedback: (adds) is gone',
      'message: (adds) is gone',
      // They are still taken, as test/shared/tools shows, but models are offered "version".
      'rewrite.readAllPages is gone',
      'rewrite.revision is gone',
      'transition.revision is gone',
    ],
    'mcp-replies': [
      // Only the replies to new kinds of call lack these.
      'feedback.thread may now be missing',
      'message.id may now be missing',
      'transition.from may now be missing',
      'transition.to may now be missing',
      // A section that nobody holds never had one, but the samples of 0.1.0 had no such section.
      'read section.holder may now be missing',
    ],
  },
};

const present = (report: Report) => readFileSync(new URL(`reports/${report}.txt`, import.meta.url), 'utf8');
const keptBy = (release: string) => join(FIXTURES, release, 'surface');
const released = (release: string, report: Report) =>
  release === '0.1.0'
    ? releasedFile(`test/surface/reports/${report}.txt`)
    : readFileSync(join(keptBy(release), `${report}.txt`), 'utf8');
const losses = (release: string, report: Report, now: string) =>
  [...new Set(CHECKS[report](released(release, report), now))].sort();

const RELEASES = ['0.1.0', ...releases().filter((release) => existsSync(keptBy(release)))];

describe.each(RELEASES)('all that %s reported', (release) => {
  test.for(Object.keys(CHECKS) as Report[])('in %s.txt is still there', (report) => {
    expect(losses(release, report, present(report))).toEqual(EXEMPT[release]?.[report]?.toSorted() ?? []);
  });
});

test.for(Object.keys(CHECKS) as Report[])(
  'the present %s.txt can be kept, since it loses nothing of itself',
  (report) => {
    expect(CHECKS[report](present(report), present(report))).toEqual([]);
  },
);

const BREAKS: [Report, from: string | RegExp, to: string, loss: string][] = [
  ['library', 'function connect(', 'function dial(', 'connect is gone from coslate'],
  ['library', '  add(amount?: number): void\n', '', 'Counter.add is gone'],
  ['library', 'add(amount?: number)', 'add(amount: number)', 'Counter.add(amount) is now required'],
  ['library', 'add(amount?: number)', 'add(why?: string, amount?: number)', 'Counter.add(amount): number is gone'],
  ['library', 'nameFor(id: string', 'nameFor(id: string, salt: string', 'coslate.nameFor needs salt'],
  ['library', /(?<=type Role = .*)"owner" \| /, '', 'Role: "owner" is gone'],
  ['library', /(?<=type PartitionRef = .*)string \| /, '', 'Replica.partition(name): string is gone'],
  ['library', 'interface ConnectOptions {', '$&\n  region: string', 'ConnectOptions needs region'],
  ['library', /(?<=interface Claim \{\n.*fence)/, '?', 'Claim.fence may now be missing'],
  ['python', /\n {2}def delete_workspace.*/, '', 'coslate.Admin.delete_workspace is gone'],
  [
    'python',
    'source: str, name: str,',
    'name: str, source: str,',
    'coslate.Admin.fork_workspace(name) has lost its place',
  ],
  ['python', 'amount: float=1', '*, amount: float=1', 'coslate.AsyncCounter.add(amount) has lost its place'],
  ['python', 'amount: float=1', 'amount: float', 'coslate.AsyncCounter.add(amount) is now required'],
  ['python', ', exist_ok: bool=False', '', 'coslate.Admin.create_workspace(exist_ok) is gone'],
  ['python', /class Member\n/g, '$&  id: str\n', 'coslate.records.Member needs id'],
  ['python', "Role = 'owner' | ", 'Role = ', "coslate.records.Role: 'owner' is gone"],
  ['http', '/v1/workspace.fork', '/v1/workspace.copy', 'POST /v1/workspace.fork is gone'],
  ['http', 'out { markdown: string; ', 'out { ', 'article.export out.markdown is gone'],
  ['http', 'ifMissing?: boolean = false', 'ifMissing: boolean', 'workspace.create in.ifMissing is now required'],
  ['http', /(?<=article\.export\n {2})member/, 'owner', 'article.export: member is gone'],
  ['commands', '\n  --once', '', 'coslate demo --once is gone'],
  ['commands', '\n  --once', '$&  required', 'coslate demo --once is now required'],
  ['commands', '<from> [to]', '<from> <to>', 'coslate diff [to]: [] is gone'],
  ['commands', '  json|md', '  md', 'coslate export --format: json is gone'],
  ['commands', '\n  COSLATE_TOKEN', '', 'environment COSLATE_TOKEN is gone'],
  ['command-output', /(?<=coslate blame --json .*)from: number; /, '', 'coslate blame --json.from is gone'],
  ['mcp', ' | "renew"', '', 'claim.action: "renew" is gone'],
  ['mcp-replies', ' total: number', '', 'add counter.total is gone'],
  ['errors', 'stale  HTTP 409', 'stale  HTTP 410', 'stale has changed'],
  ['metrics', 'coslate_sockets', 'coslate_links', 'coslate_sockets is gone'],
];

test.for(BREAKS.map(([report, from, to, loss]) => ({ report, from, to, loss })))(
  'a break is noticed: $loss',
  ({ report, from, to, loss }) => expect(losses('0.1.0', report, present(report).replace(from, to))).toContain(loss),
);
