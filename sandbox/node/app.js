// Lets Node run an app's TypeScript, as `tsx/cjs` does, in half the time: it parses no package and reads no source map.
const { readFileSync } = require("node:fs");
const { entryFor } = require("./compile-cache");

require("./lazy").loadAtFirstUse(["archiver"]);

const OPTIONS = { loader: "ts", format: "cjs", target: "es2022" };

require.extensions[".ts"] = (module, filename) => {
  const source = readFileSync(filename, "utf8");
  const entry = entryFor(JSON.stringify(OPTIONS) + source, "js");
  let code = entry.read()?.toString();
  if (code === undefined) {
    code = require("esbuild").transformSync(source, { ...OPTIONS, sourcefile: filename }).code;
    entry.write(code);
  }
  module._compile(code, filename);
};
