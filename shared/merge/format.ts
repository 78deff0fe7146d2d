export const TEXT_FORMATS = ['prose', 'code'] as const;

/** How a rewrite merges: `prose` by sections, blocks and sentences; `code` by lines, and whole or not at all. */
export type TextFormat = (typeof TEXT_FORMATS)[number];

const CODE_EXTENSIONS = new Set(
  `astro bash bat bazel bzl c cc cfg cjs clj cljs cmake cmd conf cpp cs csproj css csv cts cxx dart dockerfile edn el elm
  env erl ex exs fish fs gemspec go gql gradle graphql groovy h hcl hh hpp hs htm html ini ipynb java jl js json json5
  jsonc jsonl jsx kt kts less lisp lock lua m mjs mk ml mm mod mts ndjson nim nix php pl plist pm prisma properties proto
  ps1 py pyi r rake rb rs sass sbt scala scm scss sh sol sql svelte svg swift tcl tf tfvars toml ts tsv tsx v vb vue xml
  xsd yaml yml zig zsh`.split(/\s+/),
);
const CODE_NAMES =
  /^(?:(?:gnu)?makefile|(?:docker|container|gem|rake|just|proc|jenkins|vagrant|pip)file|cmakelists\.txt|requirements[\w.-]*\.txt|\.env(?:\..*)?|\.[\w-]+(?:rc|ignore|config|attributes))$/;

/** The format that a file of this name usually has. */
export function formatOf(path: string): TextFormat {
  const name = path.slice(path.lastIndexOf('/') + 1).toLowerCase();
  const dot = name.lastIndexOf('.');
  return (dot >= 0 && CODE_EXTENSIONS.has(name.slice(dot + 1))) || CODE_NAMES.test(name) ? 'code' : 'prose';
}
