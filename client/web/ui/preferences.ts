/** Where a browser blocks site data, or has no room left, things are kept until the page closes. */
function open(name: 'localStorage' | 'sessionStorage') {
  const memory = new Map<string, string>();
  function using<T>(action: (storage: Storage) => T): T | undefined {
    try {
      return action(window[name]);
    } catch {
      return undefined;
    }
  }
  return {
    keys: (): string[] => [...new Set([...(using(Object.keys) ?? []), ...memory.keys()])],
    get: (key: string): string | undefined => memory.get(key) ?? using((storage) => storage.getItem(key)) ?? undefined,
    set(key: string, value: string): void {
      memory.set(key, value);
      using((storage) => {
        storage.setItem(key, value);
        memory.delete(key);
      });
    },
    delete(key: string): void {
      memory.delete(key);
      using((storage) => storage.removeItem(key));
    },
  };
}

export const preferences = open('localStorage');
/** Outlasts a reload, and belongs to this tab alone. */
export const tabStorage = open('sessionStorage');

/** A map in a member's own partition: for each thread that it put aside, how many comments that had then. */
export const PUT_ASIDE = 'home/putAside';

const THEME = 'coslate/theme';
export const THEMES = ['system', 'light', 'dark'] as const;

export function applyTheme(theme = preferences.get(THEME) ?? 'system'): void {
  preferences.set(THEME, theme);
  document.documentElement.dataset.theme = theme;
}
