// Runs a bundle of the helper. As Python does, it keeps what was compiled beside the code, where it may write there.
const { readFileSync, renameSync, rmSync, statSync, writeFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const { join } = require("node:path");
const { Script } = require("node:vm");

function readIfThere(file) {
  try {
    return readFileSync(file);
  } catch {
    return undefined;
  }
}

/** The cache holds compiled functions and no values, so no secret. Without it, a start is only slower. */
function save(script, file) {
  const draft = `${file}.${process.pid}`;
  try {
    // Made empty first, so that a read-only folder costs nothing.
    writeFileSync(draft, "", { flag: "wx", mode: 0o644 });
  } catch {
    return;
  }
  try {
    // V8 has no checksum, so a power cut must not leave half a file.
    writeFileSync(draft, script.createCachedData(), { flush: true });
    renameSync(draft, file);
  } catch {
    rmSync(draft, { force: true });
  }
}

/** `root` is the folder below which the bundle finds the files that it reads. */
function runBundle(file, root, argv) {
  const [command = "", ...words] = argv.slice(2);
  // Each command runs other functions, and so does its help.
  const cached = /^[a-z-]+$/.test(command) && !words.includes("--help") && !words.includes("-h");
  // V8 would take the cache of any text that has the same length, so the name has the bundle's time.
  const cache = `${file}.${Math.round(statSync(file).mtimeMs)}.${command}.${process.version}-${process.arch}.cache`;
  const cachedData = cached ? readIfThere(cache) : undefined;
  const source = `(function (module, require, __filename, __dirname) {${readFileSync(file, "latin1")}\n})`;
  const script = new Script(source, { filename: file, cachedData });
  if (cached && (!cachedData || script.cachedDataRejected))
    process.once("exit", (code) => code === 0 && save(script, cache));

  const bundle = { exports: {} };
  const place = join(root, "helper.js");
  script.runInThisContext()(bundle, createRequire(place), place, root);
  return bundle.exports.main(argv);
}

module.exports = { runBundle };
