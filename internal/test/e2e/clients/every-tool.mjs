// Calls every listed tool over stdio. The arguments are the server's command line.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { field, tool } from "./common.mjs";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "every-tool", version: "1" });
client.onerror = (error) => assert.fail(error);
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const unused = new Set((await client.listTools()).tools.map((t) => t.name));
async function expect(name, args, pattern) {
  const text = await tool(client)(name, args);
  assert.match(text, pattern, `${name}: ${text}`);
  unused.delete(name);
  return text;
}

const session_id = field(await expect("run_command", { command: "cat", pty: true, wait: 0 }, /running=true/), "session_id");
await expect("send_input", { session_id, text: "hi", keys: ["enter"], until: "hi\nhi" }, /hi\nhi/);
await expect("wait_session", { session_id, wait: 0 }, /running=true/);
await expect("list_sessions", {}, /command=cat/);
await expect("kill_session", { session_id }, /signal=SIGTERM/);
await expect("read_output", { session_id }, /eof=true/);
await expect("get_env", { filter: "HOME" }, /^HOME=/m);

await expect("make_dir", { path: "d" }, /path=/);
await expect("write_file", { path: "d/a", content: "one\n" }, /bytes_written=4/);
await expect("edit_file", { path: "d/a", edits: [{ old_text: "one", new_text: "two" }] }, /^\+two$/m);
await expect("copy_path", { source: "d/a", destination: "d/b" }, /change_id=/);
await expect("move_path", { source: "d/b", destination: "d/c" }, /change_id=/);
const change_id = field(await expect("delete_path", { path: "d/c" }, /change_id=/), "change_id");
await expect("undo", { change_id }, /restored/);
await expect("read_file", { path: "d/c" }, /^1\ttwo$/m);
await expect("list_dir", { path: "d" }, /count=2/);
await expect("search_files", { path: "d", text: "two" }, /count=2/);

await expect("terminal_mkdir", { path: "t" }, /"path"/);
await expect("terminal_cd", { path: "t" }, /\/t"/);
await expect("terminal_pwd", {}, /\/t"/);
await expect("terminal_write_file", { path: "a", content: "one" }, /"bytes_written":3/);
await expect("terminal_edit_file", { path: "a", edits: [{ old_str: "one", new_str: "two" }] }, /"edits_applied":1/);
await expect("terminal_copy", { source: "a", destination: "b" }, /\/t\/b"/);
await expect("terminal_move", { source: "b", destination: "c" }, /\/t\/c"/);
await expect("terminal_delete", { path: "a" }, /\/t\/a"/);
await expect("terminal_read_file", { path: "c" }, /"content":"two"/);
await expect("terminal_list_dir", {}, /"count":1/);
await expect("terminal_search_files", { name: "c" }, /"count":1/);
await expect("terminal_execute", { command: "ls" }, /"stdout":"c\\n"/);
await expect("terminal_env", { filter: "HOME" }, /"HOME"/);

await expect("device_info", { section: "system" }, /kernel=/);
await expect("device_get", { what: "photo" }, /width=1568/);
await expect("device_do", { action: "notify", text: "done" }, /done=true/);
await expect("read_messages", { what: "sms" }, /count=3/);
await expect("send_sms", { number: "5550100", text: "hi" }, /number=5550100/);
await expect("screen_look", { image: true }, /5 button "Next"/);
await expect("screen_act", { action: "type", element: 2, text: "me" }, /count=5/);

assert.deepEqual([...unused], []);
await client.close();
