// Gemini CLI's first process only starts the real one, and sets this variable for it.
if (process.env.GEMINI_CLI_NO_RELAUNCH || process.env.SANDBOX) {
  const { argv, env } = process;
  if (ROUTES.length) intercept();

  // A restart has the same arguments, and a session id cannot be used twice.
  if (CHOOSES_SESSION) {
    const id = require("node:crypto").randomUUID();
    argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, "--session-id", id);
    env.GEMINI_CLI_CUSTOM_HEADERS = env.GEMINI_CLI_CUSTOM_HEADERS.replace(/:[^,]*/, `:${id}`);
  }

  // Not meant for the commands that it runs.
  env.NODE_OPTIONS = (env.NODE_OPTIONS ?? "").replace(/^--require ".*?\.cjs" ?/, "");
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
}
