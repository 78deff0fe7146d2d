import { defineConfig } from 'vite';

export default defineConfig({
  // Coslate and Tiptap must share one copy of Yjs, also when Coslate is linked from a clone.
  resolve: { dedupe: ['yjs'] },
  // Vite serves any file of the project, and the folder .coslate holds the data and the admin key.
  server: { fs: { allow: ['index.html', 'src', 'node_modules'] } },
  optimizeDeps: { include: ['coslate'] },
});
