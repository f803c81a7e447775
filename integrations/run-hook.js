// Runs `memcastle hook` for an agent that has plugins in place of command hooks.
//
// An installed plugin is one file: the constants HOOK_COMMAND and RECALL, this part, and then the agent's own.
import { spawn } from "node:child_process";

const TIME_LIMIT_MS = 5000;

// Sends an event to the hook, and resolves to the text to inject, or to "". It never rejects, and never waits longer
// than the time limit.
function runHook(event) {
  return new Promise((resolve) => {
    try {
      const [program, ...args] = HOOK_COMMAND;
      const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] });
      const timer = setTimeout(() => {
        child.kill("SIGKILL");
        child.stdout.destroy();
        resolve("");
      }, TIME_LIMIT_MS);
      const finish = (text) => {
        clearTimeout(timer);
        resolve(text);
      };
      let output = "";
      child.stdout.setEncoding("utf8");
      child.stdout.on("data", (piece) => (output += piece));
      child.on("close", (status) => finish(status === 0 ? contextIn(output) : ""));
      child.on("error", () => finish(""));
      child.stdin.on("error", () => {}); // The hook may end before it has read the event.
      child.stdin.end(JSON.stringify(event));
    } catch {
      resolve("");
    }
  });
}

function contextIn(output) {
  try {
    const context = JSON.parse(output).hookSpecificOutput.additionalContext;
    return typeof context === "string" ? context : "";
  } catch {
    return "";
  }
}

// Wraps a handler, so that no error of its own reaches the agent.
function guarded(handler) {
  return async (...args) => {
    try {
      return await handler(...args);
    } catch {
      return undefined;
    }
  };
}
