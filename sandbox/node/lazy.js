const Module = require("node:module");

/** Has `require` of these packages give a placeholder, which loads the package when it is first used. */
function loadAtFirstUse(packages) {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const real = () => load.call(this, request, ...rest);
    if (!packages.includes(request)) return real();
    const get = (_, key) => (key === "__esModule" ? undefined : real()[key]);
    return new Proxy(() => undefined, {
      get,
      apply: (_, self, args) => Reflect.apply(real(), self, args),
      // A bundler's `import * as` copies the keys that it sees, and inherits the others.
      getPrototypeOf: () => new Proxy({}, { get }),
    });
  };
}

module.exports = { loadAtFirstUse };
