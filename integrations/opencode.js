// The plugin for OpenCode. What it injects goes into the system prompt, which OpenCode does not store.
export const Memcastle = async ({ directory }) => {
  // By session: promises of the digest, and of what the last prompt recalled.
  const digests = new Map();
  const recalled = new Map();
  const pending = new Set();

  const send = (name, sessionID, more) => {
    const event = { hook_event_name: name, session_id: sessionID, transcript_path: null, cwd: directory, ...more };
    const reply = runHook(event);
    pending.add(reply);
    return reply.finally(() => pending.delete(reply));
  };

  return {
    "chat.message": guarded(({ sessionID }, { parts }) => {
      // OpenCode has no event for the start of a session, so its first message stands in.
      if (!digests.has(sessionID)) {
        digests.set(sessionID, send("SessionStart", sessionID, { source: "startup" }));
      }
      if (RECALL) {
        const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
        const prompt = typed.map((part) => part.text).join("\n");
        recalled.set(sessionID, send("UserPromptSubmit", sessionID, { prompt }));
      }
    }),

    "experimental.chat.system.transform": guarded(async ({ sessionID }, { system }) => {
      const texts = await Promise.all([digests.get(sessionID), recalled.get(sessionID)]);
      if (texts.some(Boolean)) {
        // Some servers refuse a second system message.
        system[0] = [system[0], ...texts].filter(Boolean).join("\n\n");
      }
    }),

    "experimental.session.compacting": guarded(({ sessionID }) => {
      send("PreCompact", sessionID);
    }),

    event: guarded(({ event }) => {
      const sessionID = event.properties?.sessionID;
      if (event.type === "session.idle") {
        send("Stop", sessionID);
      } else if (event.type === "session.compacted") {
        digests.set(sessionID, send("SessionStart", sessionID, { source: "compact" }));
      }
    }),

    // `opencode run` ends as soon as its session is idle.
    dispose: guarded(async () => {
      await Promise.all(pending);
    }),
  };
};
