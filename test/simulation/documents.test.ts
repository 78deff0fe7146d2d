import { documentScenario } from './documents.js';
import { testScenario } from './scenario-tests.js';

testScenario('documents', documentScenario, {
  seeds: 80,
  expected: [
    ...['create', 'rename', 'delete', 'undelete'].map((action) => `stored document.${action}`),
    'stored text.rewrite',
  ],
});
