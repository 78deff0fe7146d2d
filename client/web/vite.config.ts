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
    if (worker?.type !== 'chunk') return this.error('The bundle has no service worker.');
    for (const [name, list] of Object.entries({ PAGE_FILES: files, LANGUAGE_FILES: languages })) {
      if (worker.code.split(name).length !== 2) this.error(`The service worker must use ${name} exactly once.`);
      worker.code = worker.code.replace(name, JSON.stringify(list));
    }
  },
};

/**
 * Rewrites the modules whose paths match. The build fails if that changes none of them, since a file that has moved or
 * is written another way would otherwise come back into the page unnoticed.
 */
function rewriting(paths: RegExp, rewrite: (code: string) => string): Plugin {
  let hasChanged = false;
  return {
    name: `rewrite ${paths}`,
    enforce: 'pre',
    transform: {
      filter: { id: paths },
      handler(code) {
        const rewritten = rewrite(code);
        hasChanged ||= rewritten !== code;
        return rewritten;
      },
    },
    buildEnd(failure) {
      if (!failure && !hasChanged) this.error(`Nothing to take out was found in ${paths}. Update vite.config.ts.`);
    },
  };
}

/** Leaves only a module's exported names, each a function with this body. The build fails on an import of any other. */
const stubbing = (path: RegExp, body: string): Plugin =>
  rewriting(path, (code) =>
    [...code.matchAll(/^export (?:const|function\*?) ([\w$]+)/gm)]
      .map(([, name]) => `export const ${name} = () => { ${body} };`)
      .join('\n'),
  );

/** For a dependency's module, which is called while others load, for results that nothing reads. */
const EMPTY = 'return {};';
/** For a module of the library, which the page must never call. */
const REFUSE = "throw new Error('The page is built without this part of the library.');";

/** Modules that a library always brings along, and that the page has no use for. */
const withoutUnused = [
  // Every zod schema can describe itself as JSON Schema.
  stubbing(/zod\/v4\/core\/to-json-schema\.js$/, EMPTY),
  stubbing(/zod\/v4\/core\/json-schema-processors\.js$/, EMPTY),
  // The editor draws the others' cursors itself, and gives the binding no awareness.
  stubbing(/y-codemirror\.next\/src\/y-remote-selections\.js$/, EMPTY),
  // Yjs's logging imports helpers for the DOM, which declare schemas of its nodes that nothing reads.
  stubbing(/lib0\/schema\.js$/, EMPTY),
  // Only `temp` decides writes on a replica, and the page does not use it.
  stubbing(/shared\/state\/decided-writes\.ts$/, REFUSE),
  // The page only shows rich text.
  stubbing(/shared\/state\/rich-writes\.ts$/, REFUSE),
  stubbing(/shared\/rich\/quotations\.ts$/, REFUSE),
];

/** One literal and no more, so that a match can never take a check along with a description. */
const STRING = ["'", '"', '`'].map((quote) => String.raw`${quote}(?:[^${quote}\\\n]|\\.)*${quote}`).join('|');
const OPERATIONS = /\/shared\/(protocol\/operations\/[\w-]+|features\/[\w-]+\/[\w-]*operations)\.ts$/;

/** What an operation and its fields say of themselves is for the API's reference and for tools. The page shows neither. */
const withoutDescriptions = [
  rewriting(OPERATIONS, (code) => code.replace(RegExp(String.raw`\.describe\(\s*(?:${STRING}),?\s*\)`, 'g'), '')),
  rewriting(OPERATIONS, (code) => code.replace(RegExp(String.raw`^( +summary:)\s+(?:${STRING}),$`, 'gm'), "$1 '',")),
];

const RICH_READER = JSON.stringify(normalizePath(`${import.meta.dirname}/documents/deferred-rich.ts`));

/** The library gets the page's stand-ins for the modules that read rich text. */
const deferredRich = [
  rewriting(/shared\/rich\/fragments\.ts$/, (code) => code.replace("'./print.js'", () => RICH_READER)),
  rewriting(/shared\/annotations\/annotated\.ts$/, (code) => code.replace("'./rich-anchors.js'", () => RICH_READER)),
];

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
