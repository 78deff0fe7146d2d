import { withFiles } from './files.js';
import { testScenario } from './scenario-tests.js';

testScenario('files', withFiles, {
  seeds: 80,
  expected: ['stored document.upload', 'stored document.copy', 'stored partition.purge', 'downloaded', 'collected'],
});
