import { readdirSync, readFileSync } from 'node:fs';
import { defaultExclude } from 'vitest/config';

const mocking = ['client', 'server', 'shared']
  .flatMap((folder) =>
    readdirSync(`test/${folder}`, { recursive: true, encoding: 'utf8' }).map((file) => `test/${folder}/${file}`),
  )
  .filter((file) => /\.(test|cluster)\.ts$/.test(file) && /\bvi\.(doM|m)ock\(/.test(readFileSync(file, 'utf8')))
  .map((file) => file.replaceAll('\\', '/'));

/**
 * Loading the server takes longer than most files' tests do, so the files of a suite share their processes. Only a file
 * that replaces a module gets one of its own, since that works only before the module is loaded.
 */
export function sharingProcesses(include: string[], exclude: string[], isInSuite: (file: string) => boolean) {
  const common = { unstubEnvs: true };
  return [
    {
      extends: true as const,
      test: {
        ...common,
        name: 'shared',
        include,
        exclude: [...defaultExclude, ...exclude, ...mocking],
        isolate: false,
      },
    },
    { extends: true as const, test: { ...common, name: 'alone', include: mocking.filter(isInSuite) } },
  ];
}
