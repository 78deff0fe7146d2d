import { existsSync, readFileSync } from 'node:fs';

// The manifest is two folders up from the sources, and three from `dist/server/base`.
const near = new URL('../../package.json', import.meta.url);
const manifest = existsSync(near) ? near : new URL('../../../package.json', import.meta.url);

export const VERSION: string = JSON.parse(readFileSync(manifest, 'utf8')).version;
