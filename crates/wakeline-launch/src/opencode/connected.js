export default async function ({ client, directory }) {
  if (ROUTES.length) Object.assign(intercept().headers, HEADERS);
  const sessions = new Set();
  const about = (session_id) => ({ session_id, cwd: directory, transcript_path: DATABASE });
  return {
    async config(config) {
      for (const [id, key] of Object.entries(STAND_IN_KEYS)) {
        (((config.provider ??= {})[id] ??= {}).options ??= {}).apiKey ??= key;
      }
    },
    // No event tells of a resumed session, so a session starts with its first message.
    async "chat.message"({ sessionID: id }) {
      if (sessions.has(id)) return report("UserPromptSubmit", about(id));
      const { data } = await client.session.get({ path: { id } }).catch(() => ({}));
      // A sub-agent's work belongs to its parent.
      if (!data || data.parentID) return;
      sessions.add(id);
      report("SessionStart", about(id));
    },
    async event({ event: { type, properties } }) {
      if (type === "session.idle" && sessions.has(properties.sessionID)) report("Stop", about(properties.sessionID));
    },
    async dispose() {
      for (const id of sessions) report("SessionEnd", about(id));
      sessions.clear();
    },
  };
}
