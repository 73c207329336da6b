# The configuration for compose.yaml. docs/configuration.md has every key.

server:
  bind: 0.0.0.0:8080
  public_url: http://localhost:8080 # where browsers and agents reach it

database:
  url: env.DATABASE_URL
  state_dir: /var/lib/wakeline # the spool and the deployment secret

clickhouse:
  url: http://clickhouse:8123
  user: wakeline
  password: env.CLICKHOUSE_PASSWORD

# With no api_key, each agent's own key or subscription passes through.
providers:
  - { id: anthropic, type: anthropic }
  - { id: openai, type: openai }
  - { id: gemini, type: gemini }

# Put your own email here. Add other people, and make keys, in the console.
users:
  - { email: admin@localhost, platform_admin: true }

agent_analysis:
  shadow_diagnostics_enabled: true

ai_governance:
  dashboard_enabled: true
  use_clickhouse_for_analytics: true
