import { defineConfig, normalizePath, type Plugin } from 'vite';

const isLibrary = (id: string): boolean => id.endsWith('.ts') && !id.startsWith(normalizePath(import.meta.dirname));
const LANGUAGE_LIST = /@codemirror\/language-data/;

/**
 * Tells the service worker which files make up the page, and which only highlight some language. Their names change
 * with their content, so it changes too.
 */
const listFiles: Plugin = {
  name: 'list-files',
  enforce: 'post',
  generateBundle(_options, bundle) {
    const chunks = Object.values(bundle).filter((file) => file.type === 'chunk');
    const needed = new Set(chunks.filter(({ isEntry }) => isEntry));
    for (const { imports, dynamicImports, moduleIds } of needed) {
      const names = moduleIds.some((id) => LANGUAGE_LIST.test(id)) ? imports : [...imports, ...dynamicImports];
      for (const chunk of chunks) if (names.includes(chunk.fileName)) needed.add(chunk);
    }
    const languages = chunks.filter((chunk) => !needed.has(chunk)).map(({ fileName }) => fileName);
    const files = Object.keys(bundle).filter(
      (name) => /^assets\/.*(\.js|\.css|\.svg|latin-wght.*)$/.test(name) && !languages.includes(name),
    );
    const worker = bundle['service-worker.js'];
    if (worker?.type === 'chunk')
      worker.code = worker.code
        .replace('PAGE_FILES', JSON.stringify(files))
        .replace('LANGUAGE_FILES', JSON.stringify(languages));
  },
};

/** Modules that a library always brings along, and that the page has no use for. */
const UNUSED = [
  // Every zod schema can describe itself as JSON Schema.
  /zod\/v4\/core\/(to-json-schema|json-schema-processors)\.js$/,
  // The editor draws the others' cursors itself, and gives the binding no awareness.
  /y-codemirror\.next\/src\/y-remote-selections\.js$/,
  // Yjs's logging imports helpers for the DOM, which declare schemas of its nodes that nothing reads.
  /lib0\/schema\.js$/,
  // Only `temp` decides writes on a replica, and the page does not use it.
  /shared\/state\/decided-writes\.ts$/,
  // The page only shows rich text.
  /shared\/state\/rich-writes\.ts$/,
  /shared\/rich\/quotations\.ts$/,
];

const withoutUnused: Plugin = {
  name: 'without-unused',
  transform: {
    filter: { id: UNUSED },
    handler: (code) =>
      [...code.matchAll(/^export (?:const|function\*?) ([\w$]+)/gm)]
        .map(([, name]) => `export const ${name} = () => ({});`)
        .join('\n'),
  },
};

/** What an operation and its fields say of themselves is for the API's reference and for tools. The page shows neither. */
const withoutDescriptions: Plugin = {
  name: 'without-descriptions',
  enforce: 'pre',
  transform: {
    filter: { id: /\/shared\/.*operations[^.]*\.ts$/ },
    handler: (code) =>
      code.replace(/\.describe\(\s*(['"`]).*?\1,?\s*\)/g, '').replace(/^( +summary:)\s+(['"`]).*\2,$/gm, "$1 '',"),
  },
};

const RICH_READER = `${import.meta.dirname}/documents/deferred-rich.ts`;

/** The library gets the page's stand-ins for the modules that read rich text. */
const deferredRich: Plugin = {
  name: 'deferred-rich',
  enforce: 'pre',
  resolveId: (id, importer = '') =>
    /^\.\/(print|rich-anchors)\.js$/.test(id) && isLibrary(importer) ? RICH_READER : null,
};

export default defineConfig({
  root: import.meta.dirname,
  base: './',
  logLevel: 'warn',
  plugins: [listFiles, withoutUnused, withoutDescriptions, deferredRich],
  resolve: {
    alias: {
      'markdown-it/browser': `${import.meta.dirname}/article/deferred-parser.ts`,
      entities: `${import.meta.dirname}/entities.ts`,
    },
  },
  build: {
    outDir: '../../dist/web',
    emptyOutDir: true,
    // The page's Content-Security-Policy admits no fonts as data: URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: 'licenses.md' },
    chunkSizeWarningLimit: 1000,
    rolldownOptions: {
      input: { page: 'index.html', 'service-worker': 'service-worker.ts' },
      external: (id, importer = '') =>
        // The library loads these on demand: the first only in Node, the second for prompts, which the page never builds.
        /^(ws$|gpt-tokenizer)/.test(id) ||
        // Markdown is never code. Its entry in the list would bring HTML, CSS and JavaScript into every editor.
        (id === '@codemirror/lang-markdown' && LANGUAGE_LIST.test(importer)),
      // Importing a module of the library has no effect, so what only some view uses is loaded with that view.
      treeshake: { moduleSideEffects: (id) => (isLibrary(id) || id.includes('chardet') ? false : undefined) },
      output: { entryFileNames: ({ name }) => (name === 'page' ? 'assets/[name]-[hash].js' : '[name].js') },
    },
  },
});
