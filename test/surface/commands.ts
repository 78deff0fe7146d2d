import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Argument, Command, type Option } from 'commander';
import { vi } from 'vitest';
import { report, section } from './layout.js';

function traits(of: Option | Argument) {
  const { mandatory, envVar } = of as Partial<Option>;
  return [
    mandatory && 'required',
    of.argChoices?.toSorted().join('|'),
    of.defaultValue !== undefined && `default ${JSON.stringify(of.defaultValue)}`,
    envVar && `or ${envVar}`,
  ].filter(Boolean);
}

function sections(command: Command, parent: string): string[] {
  const name = `${parent}${command.name()}`;
  const line = (head: string, of: Option | Argument) => [head, ...traits(of)].join('  ');
  const given = command.registeredArguments.map((one) => {
    const label = `${one.name()}${one.variadic ? '...' : ''}`;
    return line(one.required ? `<${label}>` : `[${label}]`, one);
  });
  const flags = command.options.map((one) => line(one.flags, one)).sort();
  const children = command.commands.flatMap((one) => sections(one, `${name} `)).sort();
  return [section([name, ...given].join(' '), flags), ...children];
}

/** The commands of the built program, caught as it is about to parse, and the variables that the built code reads. */
export async function commandsReport(root: string) {
  const parse = vi.spyOn(Command.prototype, 'parseAsync').mockResolvedValue(new Command());
  await import(join(root, 'dist/server/cli/main.js'));
  const program = parse.mock.contexts[0] as Command;
  parse.mockRestore();

  const commands = sections(program, '');
  const code = readdirSync(join(root, 'dist'), { recursive: true, encoding: 'utf8' })
    .filter((path) => /^(client|server)\b.*\.js$/.test(path))
    .map((path) => readFileSync(join(root, 'dist', path), 'utf8'));
  const variables = [...code.join().matchAll(/process\.env\.(\w+)/g), ...commands.join().matchAll(/ or ([A-Z_]+)/g)];
  return report([...commands, section('environment', [...new Set(variables.map(([, name]) => `${name}`))].sort())]);
}
