// Prints the address of its keys. Then it signs each line of claims that it is given, until its input ends.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';

const { privateKey, publicKey } = await generateKeyPair('ES256');
const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
const server = createServer((_, response) => response.end(keys));
await once(server.listen(0, '127.0.0.1'), 'listening');
console.log(`http://127.0.0.1:${server.address().port}`);
for await (const line of createInterface({ input: process.stdin }))
  console.log(await new SignJWT(JSON.parse(line)).setProtectedHeader({ alg: 'ES256' }).sign(privateKey));
server.close().closeAllConnections();
