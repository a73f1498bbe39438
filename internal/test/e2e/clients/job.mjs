// A real job through the five core tools: fix a failing Go test and page a long log.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ask, field, tool } from "./common.mjs";

const [url, token] = process.argv.slice(2);
const client = new Client({ name: "job", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }));
const call = tool(client);
const test = { command: "go test -v .", cwd: "project", wait: 55 };

assert.match(await call("read_file", { path: "project/add.go" }), /^3\tfunc Add.*a - b/m);
assert.match(await call("run_command", test), /^exit_code=1\b[^]*Add is wrong/);
assert.match(await call("edit_file", { path: "project/add.go", edits: [{ old_text: "a - b", new_text: "a + b" }] }), /^\+.*a \+ b/m);
const passed = await call("run_command", test);
assert.match(passed, /^exit_code=0 [^]*bytes omitted[^]*PASS/);

await ask("restart");

let log = "";
for (let offset = 0, eof = false; !eof; ) {
  const page = await call("read_output", { session_id: field(passed, "session_id"), offset, length: 30000 });
  log += page.slice(page.indexOf("\n") + 1);
  offset = field(page, "next_offset");
  eof = field(page, "eof") === "true";
}
assert.equal(log.length, Number(field(passed, "stdout_total_bytes")));
assert.equal(log.match(/case \d+/g).length, 5000);
await call("write_file", { path: "project/NOTES", content: "Add subtracted.\n" });
await client.close();
