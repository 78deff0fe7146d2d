import { expect } from 'vitest';
import { Toolbox, type ToolName } from '../../shared/tools/toolbox.js';
import { callAs } from './http-caller.js';
import type { World } from './world.js';

/** Runs tools as a member, and checks that every reply fits its budget. */
export function toolsOf(world: World, member: string, replyBytes = 16_000) {
  const toolbox = new Toolbox(callAs(world, member), replyBytes);
  const use = async (name: ToolName, input: unknown) => {
    const text = JSON.stringify((await toolbox.run(name, input)).reply);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(replyBytes);
    return JSON.parse(text);
  };
  /** Follows the cursors, and gives the text or the items. */
  const readAll = async (input: object, betweenPages?: () => Promise<unknown>) => {
    const all = { text: '', version: '', items: [] as Record<string, unknown>[] };
    let pieces = '';
    let cursor: string | undefined;
    do {
      const page = await use('read', { ...input, cursor });
      expect(page.error ?? page.cut).toBeUndefined();
      all.text += page.text ?? '';
      all.version = page.version;
      pieces += page.piece ?? '';
      all.items.push(...(page.lastPiece ? [JSON.parse(pieces)] : (page.items ?? [])));
      if (page.lastPiece) pieces = '';
      cursor = page.cursor;
      await betweenPages?.();
    } while (cursor);
    return all;
  };
  return { use, readAll };
}
