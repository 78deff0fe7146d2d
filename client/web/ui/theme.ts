import { preferences } from './preferences.js';

const KEY = 'coslate/theme';
export const THEMES = ['system', 'light', 'dark'] as const;

export function applyTheme(theme = preferences.get(KEY) ?? 'system'): void {
  preferences.set(KEY, theme);
  document.documentElement.dataset.theme = theme;
}
