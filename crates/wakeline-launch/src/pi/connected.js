export default function (pi) {
  const headers = Object.assign(ROUTES.length ? intercept().headers : {}, HEADERS, { "x-wakeline-agent": "pi" });
  for (const [id, apiKey] of Object.entries(STAND_IN_KEYS)) pi.registerProvider(id, { apiKey });

  const hooks = { session_start: "SessionStart", agent_start: "UserPromptSubmit", agent_end: "Stop", session_shutdown: "SessionEnd" };
  for (const [name, hook] of Object.entries(hooks)) {
    pi.on(name, (event, { cwd, sessionManager }) => {
      const session_id = (headers["x-wakeline-session-id"] = sessionManager.getSessionId());
      // Reloading its extensions neither ends a session nor starts one.
      if (event.reason !== "reload") report(hook, { session_id, cwd, transcript_path: sessionManager.getSessionFile() });
    });
  }
}
