const parameter = (where: 'query' | 'header', name: string, description: string, required = false): object => ({
  name,
  in: where,
  description,
  required,
  schema: { type: 'string' },
});

const shared = (...names: string[]): object[] => names.map((name) => ({ $ref: `#/components/parameters/${name}` }));

const PARTITION = parameter('query', 'partition', 'By default, shared.');
const BYTES = { 'application/octet-stream': { schema: { type: 'string', format: 'binary' } } };
const PROBLEM = { $ref: '#/components/responses/Problem' };

/** The OpenAPI description of the route whose bodies are files and not JSON. */
export const FILE_ROUTE = {
  put: {
    operationId: 'file.put',
    summary: 'Upload a binary file. The body is its bytes, and Content-Type its media type.',
    tags: ['document'],
    'x-access': 'member',
    'x-effect': 'write',
    parameters: [
      ...shared('Workspace', 'Claim', 'IfUnchanged', 'IdempotencyKey'),
      parameter('query', 'path', 'Such as shots/error.png. Give this or "stage".'),
      parameter('query', 'stage', 'With true, the bytes get no path, and the answer is that of document.stage.'),
      PARTITION,
      parameter('header', 'If-Match', 'Replace only the version with this hash.'),
      parameter('header', 'If-None-Match', 'With *, replace nothing.'),
    ],
    requestBody: { required: true, content: BYTES },
    responses: {
      200: {
        description: 'It is stored.',
        content: { 'application/json': { schema: { $ref: '#/components/schemas/DocumentUploadOutput' } } },
      },
      default: PROBLEM,
    },
  },
  get: {
    operationId: 'file.get',
    summary: 'Download a binary file, or a text document as UTF-8.',
    tags: ['document'],
    'x-access': 'member',
    'x-effect': 'read',
    parameters: [
      ...shared('Workspace'),
      parameter('query', 'path', 'Give this or "hash".'),
      parameter('query', 'hash', 'The SHA-256 of a version that the partition has or had.'),
      PARTITION,
    ],
    responses: { 200: { description: 'The bytes. The ETag is their SHA-256.', content: BYTES }, default: PROBLEM },
  },
};
