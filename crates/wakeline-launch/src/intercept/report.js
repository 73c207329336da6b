import { spawnSync } from "node:child_process";

// In the words of Claude Code's hooks. The command ends within milliseconds, and waiting for it keeps an exit from
// losing the last event.
function report(hook_event_name, session) {
  try {
    const input = JSON.stringify({ hook_event_name, ...session });
    spawnSync(HOOK[0], HOOK.slice(1), { input, stdio: ["pipe", "ignore", "ignore"], timeout: 3000 });
  } catch {}
}
