import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LocalEmbedder } from '../../../server/search/embedders/local.js';
import { scratchFolder } from '../../support/world.js';

test.each([
  ['tokenizer.json', Buffer.from('\ufeff{}', 'utf16le'), /tokenizer\.json.* is not JSON in UTF-8/],
  ['onnx/model.onnx', 'version https://git-lfs.github.com/spec/v1\n', /model\.onnx.*git lfs pull/],
])("a model folder's unusable %s is named at the start", (file, content, message) => {
  const folder = scratchFolder();
  mkdirSync(join(folder, 'onnx'));
  writeFileSync(join(folder, 'onnx', 'model.onnx'), 'weights');
  writeFileSync(join(folder, 'config.json'), '\ufeff{}\r\n');
  writeFileSync(join(folder, file), content);
  expect(() => new LocalEmbedder(folder, undefined)).toThrow(message);
});
