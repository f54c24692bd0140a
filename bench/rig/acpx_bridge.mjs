// node acpx_bridge.mjs ACPX_DIR AGENT_COMMAND
// Serves ACP on stdio through acpx's shared runtime, which uses the same queue owners as its commands.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [folder, command] = process.argv.slice(2);
const acpx = await import(pathToFileURL(`${folder}/dist/runtime.js`));
const runtime = acpx.createSharedAcpRuntime({
  agentRegistry: acpx.createAgentRegistry({ overrides: { fake: command } }),
  cwd: process.cwd(),
  permissionMode: "approve-all",
});
const sessions = {};

function write(message) {
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
}

async function open(cwd) {
  const sessionKey = randomUUID();
  sessions[sessionKey] = await runtime.ensureSession({ agent: "fake", cwd, mode: "persistent", sessionKey });
  return { sessionId: sessionKey };
}

async function prompt(sessionId, text) {
  const turn = runtime.startTurn({ handle: sessions[sessionId], mode: "prompt", requestId: randomUUID(), text });
  for await (const event of turn.events) {
    if (event.type === "text_delta") {
      const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: event.text } };
      write({ method: "session/update", params: { sessionId, update } });
    }
  }
  const { status, error, stopReason } = await turn.result;
  if (status === "failed") throw new Error(error.message);
  return { stopReason };
}

async function answer({ method, params }) {
  if (method === "session/new") return open(params.cwd);
  if (method === "session/prompt") return prompt(params.sessionId, params.prompt[0].text);
  return { protocolVersion: 1, agentCapabilities: {} };
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  answer(request).then(
    (result) => write({ id: request.id, result }),
    (error) => write({ id: request.id, error: { code: -32603, message: error.message } }),
  );
}
process.exit(0);
