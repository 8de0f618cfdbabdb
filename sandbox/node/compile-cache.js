// Keeps what V8 compiled for each CommonJS file, as NODE_COMPILE_CACHE does from Node 22 on. It halves a start of cdktf.
const { createHash } = require("node:crypto");
const { mkdirSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { dirname, join } = require("node:path");
const { Script } = require("node:vm");

const FOLDER = join(__dirname, "..", "..", "node_modules", ".cache", "winfleet-sandbox", process.version);
/** Below this many characters, compiling is quicker than reading a cache. */
const WORTH_KEEPING = 3_000;

/** The place for what is made from `text`. */
function entryFor(text, kind) {
  const file = join(FOLDER, `${createHash("sha1").update(text).digest("hex")}.${kind}`);
  return {
    read() {
      try {
        return readFileSync(file);
      } catch {
        return undefined;
      }
    },
    write(content) {
      mkdirSync(FOLDER, { recursive: true });
      writeFileSync(`${file}.${process.pid}`, content);
      renameSync(`${file}.${process.pid}`, file);
    },
  };
}

const unsaved = [];
// At the end, a script also has the functions that were compiled when they were first called.
process.on("exit", () => unsaved.forEach(([entry, script]) => entry.write(script.createCachedData())));

const compile = Module.prototype._compile;

Module.prototype._compile = function (source, filename, format, ...rest) {
  const byNode = () => compile.call(this, source, filename, format, ...rest);
  // A cached script cannot import().
  if (format === "module" || source.length < WORTH_KEEPING || /await import\(/.test(source)) return byNode();

  const entry = entryFor(source, "v8");
  const cachedData = entry.read();
  let script;
  try {
    script = new Script(Module.wrap(source.replace(/^#!/, "//")), { filename, cachedData });
  } catch {
    // An ES module, or a syntax error that Node explains better.
    return byNode();
  }
  if (!cachedData || script.cachedDataRejected) unsaved.push([entry, script]);

  const requireHere = Object.assign((id) => this.require(id), Module.createRequire(filename));
  return script
    .runInThisContext()
    .call(this.exports, this.exports, requireHere, this, filename, dirname(filename));
};

module.exports = { entryFor };
