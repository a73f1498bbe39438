// The 2.x client in revision 2026-07-28. The arguments are a URL and a token, or a command line.
import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { field, tool } from "./common.mjs";

const [target, ...args] = process.argv.slice(2);
const client = new Client({ name: "modern", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(
  target.startsWith("http")
    ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${args[0]}` } } })
    : new StdioClientTransport({ command: target, args, env: process.env }),
);
assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
assert((await client.listTools()).tools.some((t) => t.name === "run_command"));
const call = tool(client);
assert.equal(await call("run_command", { command: "echo hi" }), "exit_code=0\nhi\n");
assert((await client.callTool({ name: "read_file", arguments: { path: "missing" } })).isError);

// The first progress notification after the command has started cancels the call, which must kill the command.
const abort = new AbortController();
let session_id;
async function onprogress() {
  const listed = await call("list_sessions", { running_only: true });
  session_id ??= field(listed.split("\n").at(-1), "session_id");
  if (session_id) abort.abort();
}
await assert.rejects(client.callTool({ name: "run_command", arguments: { command: "sleep 300" } }, { signal: abort.signal, onprogress }));
assert(abort.signal.aborted);
assert.match(await call("wait_session", { session_id }), /SIGTERM[^]*cancelled/);
await client.close();
