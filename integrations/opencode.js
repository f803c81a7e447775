// The plugin for OpenCode. The digest goes into the system prompt, and what a prompt recalls into a synthetic part of
// the message. Neither is mined.
export const Memcastle = async ({ directory }) => {
  const digests = new Map(); // A promise for each session.
  const pending = new Set();

  const send = (name, sessionID, more) => {
    const event = { hook_event_name: name, session_id: sessionID, transcript_path: null, cwd: directory, ...more };
    const reply = runHook(event);
    pending.add(reply);
    return reply.finally(() => pending.delete(reply));
  };

  return {
    "chat.message": guarded(async ({ sessionID }, { message, parts }) => {
      // OpenCode has no event for the start of a session, so its first message stands in.
      if (!digests.has(sessionID)) {
        digests.set(sessionID, send("SessionStart", sessionID, { source: "startup" }));
      }
      if (!RECALL) {
        return;
      }
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      const text = await send("UserPromptSubmit", sessionID, { prompt });
      if (text) {
        const id = `${parts.at(-1).id}m`; // Parts are kept in the order of their ids.
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    }),

    "experimental.chat.system.transform": guarded(async ({ sessionID }, { system }) => {
      const digest = await digests.get(sessionID);
      if (digest) {
        // Some servers refuse a second system message.
        system[0] = [system[0], digest].filter(Boolean).join("\n\n");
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
