// Hocuspocus with its SQLite extension, both with their defaults.
import { join } from 'node:path';
import { SQLite } from '@hocuspocus/extension-sqlite';
import { Server } from '@hocuspocus/server';

const extensions = [new SQLite({ database: join(process.env.DATA, 'hocuspocus.db') })];
await new Server({ address: '127.0.0.1', port: Number(process.env.PORT), quiet: true, extensions }).listen();
console.log('listening');
