# Wakeline's configuration, set up for one person on one machine.
# `wakeline config check` checks it. Restart `wakeline serve` after a change.
# A relative path is relative to this folder. A secret is written env.NAME or file.PATH.

server:
  bind: 127.0.0.1:8080 # only this machine can connect

database:
  url: sqlite://wakeline.db # or postgres://user:password@host/name

# With no api_key, each agent's own key or subscription passes through.
providers:
  - id: anthropic
    type: anthropic
    base_url: https://api.anthropic.com
    # api_key: env.ANTHROPIC_API_KEY
  - id: openai
    type: openai
    base_url: https://api.openai.com/v1
    # api_key: env.OPENAI_API_KEY
  - id: gemini
    type: gemini
    base_url: https://generativelanguage.googleapis.com
    # api_key: env.GEMINI_API_KEY

# Sessions belong to a user's email, so change it before you record any.
users:
  - email: admin@localhost
    platform_admin: true
    keys: [file.gateway.key] # what agents send to `wakeline serve`
    # admin_tokens: [env.WAKELINE_ADMIN_TOKEN] # for the admin API

# Your own prices, in dollars per million tokens.
# pricing:
#   overrides:
#     - { model: local-coder, input_mtok: 0.20, output_mtok: 0.80 }
#   discounts:
#     - { provider: anthropic, percent: 15 }

agent_analysis:
  shadow_diagnostics_enabled: true # shows sessions to platform admins
  report_retention_days: 36500

ai_governance:
  dashboard_enabled: true
  all_projects: true # and not only those under the teams' groups

# History is kept for a hundred years.
request_logs:
  retention_days: 36500
usage:
  retention_days: 36500
