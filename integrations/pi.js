// The extension for Pi. The digest goes into the system prompt, and what a prompt recalls into a hidden message of a
// custom type. Neither is mined.
export default function memcastle(pi) {
  let digest = Promise.resolve("");

  const send = (name, context, more) =>
    runHook({
      hook_event_name: name,
      session_id: context.sessionManager.getSessionId(),
      transcript_path: context.sessionManager.getSessionFile() ?? null,
      cwd: context.cwd,
      ...more,
    });
  const on = (name, handler) => pi.on(name, guarded(handler));

  on("session_start", (event, context) => {
    digest = send("SessionStart", context, { source: event.reason === "resume" ? "resume" : "startup" });
  });

  on("session_compact", (event, context) => {
    digest = send("SessionStart", context, { source: "compact" });
  });

  on("before_agent_start", async (event, context) => {
    const recalling = RECALL ? send("UserPromptSubmit", context, { prompt: event.prompt }) : "";
    const [digestText, recalledText] = await Promise.all([digest, recalling]);
    const result = {};
    if (digestText) {
      result.systemPrompt = `${event.systemPrompt}\n\n${digestText}`;
    }
    if (recalledText) {
      result.message = { customType: "memcastle", content: recalledText, display: false };
    }
    return result;
  });

  on("agent_end", (event, context) => {
    send("Stop", context);
  });

  on("session_before_compact", (event, context) => {
    send("PreCompact", context);
  });

  on("session_shutdown", async (event, context) => {
    await send("SessionEnd", context);
  });
}
