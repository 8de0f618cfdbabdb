/** Jest's module loader, without two costs that were half of the tests' time. Each test file still gets fresh modules. */
const { runInContext, Script } = require("node:vm");
const { default: Runtime } = require("jest-runtime");

/** Not Date or the timers, which `jest.useFakeTimers` replaces. */
const NEVER_REPLACED = `Array, BigInt, Boolean, Buffer, Error, JSON, Map, Math, Number, Object, Promise,
  Reflect, RegExp, Set, String, Symbol, Uint8Array, WeakMap, WeakSet, isFinite, isNaN, parseInt`;

/** By file name, for the life of the worker. */
const compiled = new Map();

/** A Script belongs to no context, so V8 parses a package once for all test files. */
function scriptOf(source, filename, parameters) {
  if (compiled.get(filename)?.source !== source) {
    const wrapped = `(function (${parameters.join(", ")}) {\n${source.replace(/^#!/, "//")}\n})`;
    compiled.set(filename, { source, script: new Script(wrapped, { filename, lineOffset: -1 }) });
  }
  return compiled.get(filename).script;
}

module.exports = class FastRuntime extends Runtime {
  constructor(config, environment, ...rest) {
    super(config, environment, ...rest);
    const context = environment.getVmContext();
    // In a vm context, each use of a global calls into C++ and through Jest's proxy. A constant hides the global.
    runInContext(`const { ${NEVER_REPLACED} } = globalThis;`, context);

    const { executor } = this;
    const compile = executor.compile.bind(executor);
    executor.compile = (source, filename) => {
      try {
        return scriptOf(source, filename, executor.injectedModuleParameters).runInContext(context);
      } catch {
        // Jest explains a syntax error better.
        return compile(source, filename);
      }
    };
  }
};
