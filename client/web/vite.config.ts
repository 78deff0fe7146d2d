import { defineConfig, type Plugin } from 'vite';

/** Tells the service worker which files make up the page. Their names change with their content, so it changes too. */
const listFiles: Plugin = {
  name: 'list-files',
  enforce: 'post',
  generateBundle(_options, bundle) {
    const worker = bundle['service-worker.js'];
    const files = Object.keys(bundle).filter((name) => /^assets\/.*(\.js|\.css|\.svg|latin-wght.*)$/.test(name));
    if (worker?.type === 'chunk') worker.code = worker.code.replace('PAGE_FILES', JSON.stringify(files));
  },
};

export default defineConfig({
  root: import.meta.dirname,
  base: './',
  logLevel: 'warn',
  plugins: [listFiles],
  // The page and the library share one parser, built from its parts so that their licences are listed.
  resolve: { alias: { 'markdown-it/browser': 'markdown-it' } },
  build: {
    outDir: '../../dist/web',
    emptyOutDir: true,
    // The page's Content-Security-Policy admits no data: URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: 'licenses.md' },
    chunkSizeWarningLimit: 1000,
    rolldownOptions: {
      input: { page: 'index.html', 'service-worker': 'service-worker.ts' },
      // The library loads these on demand: the first only in Node, the second for prompts, which the page never builds.
      external: ['ws', /^gpt-tokenizer/],
      output: { entryFileNames: ({ name }) => (name === 'page' ? 'assets/[name]-[hash].js' : '[name].js') },
    },
  },
});
