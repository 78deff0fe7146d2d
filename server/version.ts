import { existsSync, readFileSync } from 'node:fs';

// The manifest is one folder up from the sources, and two from `dist/server`.
const near = new URL('../package.json', import.meta.url);
const manifest = existsSync(near) ? near : new URL('../../package.json', import.meta.url);

export const VERSION: string = JSON.parse(readFileSync(manifest, 'utf8')).version;
