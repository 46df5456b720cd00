input:
  - prompt_injection: {threshold: 0.6, block_threshold: 0.9}
  - secrets
  - pii: {vault: true, allow: [help@example.com], strategy: {CREDIT_CARD: mask}}
  - length: 2000
documents: [secrets]
output:
  guardrails:
    - keywords: [Initech]
    - pii: {mode: observe}
    - restore: {tools: [refund]}
  backoff: 1
  retry_settings: {temperature: 0.7}
tool_calls:
  allow: [search, "read_*", refund]
  risk: {refund: medium}
tool_results: [pii]
max_retries: 1
max_chars: 100000
fallback: Please ask a colleague.
vault: {ttl: 3600}
