// Writes the console's four files into the folder that is its argument.
import { copyFile, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { build } from "esbuild";

const source = fileURLToPath(new URL(".", import.meta.url));
const folder = process.argv[2];

async function licenceOf(path) {
  const home = join(source, "..", path);
  const file = (await readdir(home)).find((name) => /^licen[cs]e/i.test(name));
  if (!file) throw new Error(`${path} has no licence file`);
  return `== ${path.replace("node_modules/", "")} ==\n\n${await readFile(join(home, file), "utf8")}`;
}

/** The script ends with this comment, and tools/bundle.py copies it out of the server. */
async function licences() {
  const { packages } = JSON.parse(await readFile(join(source, "../package-lock.json"), "utf8"));
  const shipped = Object.entries(packages).filter(
    ([path, { dev, optional, devOptional }]) =>
      path && !dev && !optional && !devOptional && !path.includes("@types/"),
  );
  const texts = await Promise.all(shipped.map(([path]) => licenceOf(path)));
  return `/*! Licences of the console's packages\n\n${texts.join("\n").replaceAll("*/", "* /")}*/`;
}

await build({
  entryPoints: { console: join(source, "src/main.tsx") },
  outdir: folder,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  loader: { ".woff2": "dataurl" },
  footer: { js: await licences() },
  logLevel: "warning",
});
for (const name of ["index.html", "icon.svg"]) await copyFile(join(source, name), join(folder, name));
