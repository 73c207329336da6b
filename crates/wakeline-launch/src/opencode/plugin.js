export default async function () {
  intercept();
  // Meant for OpenCode's own start, not for the commands that it runs.
  if (process.env.NPM_CONFIG_FETCH_RETRIES === "00") delete process.env.NPM_CONFIG_FETCH_RETRIES;
  return {};
}
