// Writes the console's four files into the folder that is its argument.
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const source = fileURLToPath(new URL(".", import.meta.url));
const folder = process.argv[2];

await build({
  entryPoints: { console: join(source, "src/main.tsx") },
  outdir: folder,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".woff2": "dataurl" },
  logLevel: "warning",
});
for (const name of ["index.html", "icon.svg"]) await copyFile(join(source, name), join(folder, name));
