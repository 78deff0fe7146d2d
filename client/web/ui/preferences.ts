/** A browser that blocks site data throws on any use of localStorage. Then things are kept until the page closes. */
function open(): Storage | undefined {
  try {
    return localStorage;
  } catch {
    return undefined;
  }
}

const storage = open();
const memory = new Map<string, string>();

export const preferences = {
  keys: (): string[] => (storage ? Object.keys(storage) : [...memory.keys()]),
  get: (key: string): string | undefined => storage?.getItem(key) ?? memory.get(key),
  set: (key: string, value: string): void => void (storage ? storage.setItem(key, value) : memory.set(key, value)),
  delete: (key: string): void => void (storage ? storage.removeItem(key) : memory.delete(key)),
};
