import type { Replica } from '../../index.js';
import type { Surroundings } from '../text/links.js';
import { imageAddress, isImage } from './images.js';
import { isFolder, linkTo, type Place } from './places.js';

function unescaped(name: string): string {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** Where a link in the document at `from` leads. A leading slash starts at the top of the partition. */
function resolve(from: string, target: string): { path: string; fragment: string } | undefined {
  const [, address = '', fragment = ''] = /^([^?#]*)[^#]*#?(.*)$/s.exec(target) ?? [];
  const names = address.startsWith('/') ? [] : from.split('/').slice(0, -1);
  for (const name of address.split('/')) {
    if (name === '..' && names.pop() === undefined) return undefined;
    if (!['', '.', '..'].includes(name)) names.push(unescaped(name));
  }
  return { path: names.join('/'), fragment };
}

/** Where the relative links and images of the text at a place lead. */
export function surroundingsOf(me: Replica, { partition, path: from }: Place): Surroundings {
  return {
    hrefOf(target) {
      const { path, fragment: key = '' } = resolve(from, target) ?? {};
      if (path === undefined || !(partition.documents.entry(path) || isFolder({ partition, path }))) return undefined;
      return linkTo(me, { partition, path }, { key });
    },
    async imageOf(target) {
      const entry = partition.documents.entry(resolve(from, target)?.path ?? '');
      return entry && isImage(entry) ? imageAddress(partition, entry) : undefined;
    },
  };
}
