import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

/** The headless shell has no window to draw, so it takes about a third less time. */
const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

/** Starts the browser that COSLATE_CHROMIUM names, or the first on PATH. */
export function launchChromium() {
  const onPath = NAMES.flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)));
  const executablePath = process.env.COSLATE_CHROMIUM || onPath.find((path) => existsSync(path));
  if (!executablePath)
    throw new Error('There is no Chromium on PATH. Install it, or set COSLATE_CHROMIUM to its file.');
  // A service worker refuses a test's own certificate, unless the whole browser accepts it.
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic', '--ignore-certificate-errors'] });
}
