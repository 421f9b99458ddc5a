// Runs a test binary built for wasm32-unknown-unknown. Such a binary cannot print: a failed test
// traps, and the stack trace names it.

import { readFileSync } from "node:fs";

Error.stackTraceLimit = 60;
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]));
process.exitCode = instance.exports.main(0, 0);
console.log(process.exitCode === 0 ? "test result: ok" : "test result: FAILED");
