input:
  - prompt_injection: {threshold: 0.6, block_threshold: 0.9}
  - secrets: {vault: true}
  - pii: {vault: true, keep_published: true, allow: [help@example.com]}
  - length: 2000
documents: [prompt_injection, secrets, pii]
output:
  guardrails:
    - keywords: [Initech]
    - links: {allow: [example.com]}
    - secrets
    - restore: {tools: [refund], typed_only: true}
  backoff: 0
  inline_review: true
tool_calls:
  allow: [search, "read_*", refund]
  deny: [read_payroll]
  risk: {refund: medium}
tool_results: [prompt_injection, {pii: {vault: true}}]
max_retries: 1
max_chars: 100000
fallback: Please ask a colleague.
vault: {ttl: 3600, max_threads: 500}
