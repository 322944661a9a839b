// Sets up a script's globals, and returns the function that reports how it ended.
(function (host, input, hasLongIntegers, stdin) {
  "use strict";
  // The kinds of report, as in ending.go.
  const STDOUT = 0, STDERR = 1, RETURNED = 2, THREW = 3, EXITED = 4;
  const { parse, stringify, rawJSON } = JSON;

  // An integer that a double cannot hold arrives as a BigInt and leaves as a number.
  const exact = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  BigInt.prototype.toJSON = function () { return rawJSON(`${this}`); };
  const [globals, argv, env] = parse(input, hasLongIntegers ? exact : undefined);

  const show = (value) => {
    if (typeof value !== "object" || value === null || value instanceof Error || value instanceof RegExp) return String(value);
    if (value instanceof Map || value instanceof Set) value = [...value];
    try {
      return stringify(value);
    } catch {
      return String(value);
    }
  };
  const logTo = (stream) => (...values) => {
    if (values.length > 1 && typeof values[0] === "string" && values[0].includes("%")) {
      values[0] = values[0].replace(/%[sdifjoO%]/g, (verb) =>
        verb === "%%" ? "%" : values.length > 1 ? show(values.splice(1, 1)[0]) : verb);
    }
    host(stream, values.map(show).join(" ") + "\n");
  };
  const log = logTo(STDOUT), error = logTo(STDERR);
  const writeTo = (stream) => ({ write(text) { host(stream, String(text)); return true; } });
  const exit = (code = process.exitCode) => host(EXITED, `${code | 0}`);

  globalThis.console = { log, info: log, debug: log, error, warn: error };
  const process = globalThis.process = {
    argv, env,
    stdin: { fd: 0, read: () => stdin },
    stdout: writeTo(STDOUT),
    stderr: writeTo(STDERR),
    exit,
  };
  // Scripts written for Node.js read stdin through fs.
  globalThis.require = (name) => {
    if (name !== "fs" && name !== "node:fs") throw new Error(`cannot load ${name}: scripts have no modules`);
    return {
      readFileSync(file) {
        if (file !== 0 && file !== "/dev/stdin") throw new Error("scripts have no files: only stdin can be read");
        return stdin;
      },
    };
  };
  Object.assign(globalThis, globals);

  return (failed, value) => {
    if (!failed) {
      try {
        const json = stringify(value);
        if (json !== undefined) host(RETURNED, json);
        else if (value !== undefined) throw new TypeError(`it is a ${typeof value}`);
        exit();
      } catch (cause) {
        value = `the returned value cannot be written as JSON: ${cause?.message ?? show(cause)}`;
      }
    }
    host(THREW, stringify({ message: show(value), stack: value instanceof Error ? `${value.stack}` : "" }));
  };
})
