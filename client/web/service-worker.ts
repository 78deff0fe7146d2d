// Keeps the page's own files, so that it opens while the server is down. It never sees workspace data.

declare const PAGE_FILES: string[];
/** There are over a hundred, so each is kept only once it has been used. */
declare const LANGUAGE_FILES: string[];

interface WorkerEvent {
  readonly request: Request;
  waitUntil(work: Promise<unknown>): void;
  respondWith(response: Promise<Response>): void;
}

// TypeScript cannot load the DOM's types and a worker's together, so this names the part of the scope that is used.
const scope = self as unknown as {
  addEventListener(type: 'install' | 'activate' | 'fetch', listener: (event: WorkerEvent) => void): void;
  skipWaiting(): Promise<void>;
};

const CACHE = 'coslate-page';
const PAGE_TIMEOUT_MS = 3000;
const home = new URL('./', location.href).href;
const files = [home, ...PAGE_FILES.map((file) => home + file)];
const languages = LANGUAGE_FILES.map((file) => home + file);
const kept = (url: string): Promise<Response | undefined> => caches.match(url, { cacheName: CACHE, ignoreVary: true });

/** The server's page comes first. A proxy whose server is down answers too, but not with a success. */
async function page(): Promise<Response> {
  const fallback = await kept(home);
  if (!fallback) return fetch(home);
  const response = await fetch(home, { signal: AbortSignal.timeout(PAGE_TIMEOUT_MS), redirect: 'manual' }).catch(
    () => fallback,
  );
  return response.status >= 500 ? fallback : response;
}

async function fetchAndKeep(url: string): Promise<Response> {
  const response = await fetch(url);
  if (response.ok) await (await caches.open(CACHE)).put(url, response.clone());
  return response;
}

async function keepFiles(): Promise<void> {
  await (await caches.open(CACHE)).addAll(files);
  await scope.skipWaiting();
}

async function dropOldFiles(): Promise<void> {
  const cache = await caches.open(CACHE);
  for (const request of await cache.keys())
    if (![...files, ...languages].includes(request.url)) await cache.delete(request);
}

scope.addEventListener('install', (event) => event.waitUntil(keepFiles()));
scope.addEventListener('activate', (event) => event.waitUntil(dropOldFiles()));
scope.addEventListener('fetch', (event) => {
  const [url = ''] = event.request.url.split(/[?#]/);
  if (url === home) event.respondWith(page());
  else if (files.includes(url)) event.respondWith(kept(url).then((response) => response ?? fetch(event.request)));
  else if (languages.includes(url)) event.respondWith(kept(url).then((response) => response ?? fetchAndKeep(url)));
});
