// A long command through the bridge while the link goes away. The arguments are the bridge's command line.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ask, field, tool } from "./common.mjs";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "flaky-link", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const call = tool(client);

// The command ends while the link is down.
const long = call("run_command", { command: "echo $$ >> pid; until [ -e go ]; do sleep 0.1; done; echo built" });
await ask("cut");
const away = await client.callTool({ name: "run_command", arguments: { command: "touch ran" } });
assert(away.isError);
assert.match(away.content[0].text, /cannot reach/);
await ask("restore");
assert.equal(await long, "exit_code=0\nbuilt\n");

// A client that had given up would find the result too.
const entry = (await call("list_sessions")).split("\n").find((line) => line.includes("echo $$"));
const session_id = field(entry, "session_id");
assert.match(await call("wait_session", { session_id }), /^exit_code=0 .*\nbuilt/);
await client.close();
