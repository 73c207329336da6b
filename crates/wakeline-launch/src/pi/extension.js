export default function (pi) {
  const { headers } = intercept();
  headers["x-wakeline-agent"] = "pi";
  // Also fired by /new, /resume and /fork.
  pi.on("session_start", (_event, context) => {
    headers["x-wakeline-session-id"] = context.sessionManager.getSessionId();
  });
}
