"""The key formats that services publish, in RE2 syntax.

Lengths are lower bounds wherever the prefix is distinctive: services lengthen their keys, and the
tail of a longer one must not be left showing. No format may hold a space or a quote.
"""

_A = "[A-Za-z0-9]"
_W = "[A-Za-z0-9_-]"
_B64 = "[A-Za-z0-9+/=]"
_HEX = "[0-9a-f]"
_UUID = f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"

# Where two formats match the same text, the earlier one names it.
FORMATS = {
    "ANTHROPIC_API_KEY": rf"sk-ant-{_W}{{20,}}",
    "OPENROUTER_API_KEY": rf"sk-or-v1-{_A}{{32,}}",
    "LANGFUSE_SECRET_KEY": rf"sk-lf-{_W}{{32,}}",
    # DeepSeek, Moonshot, DashScope and others issue keys of this shape too.
    "OPENAI_API_KEY": rf"sk-(?:(?:proj|svcacct|admin|None)-{_W}{{20,}}|{_A}{{20}}{_W}*)",
    "DASHSCOPE_API_KEY": rf"sk-(?:sp|ws)-[\w.-]{{23,}}{_W}",
    "LANGSMITH_API_KEY": rf"lsv2_(?:pt|sk)_{_A}{{32}}\w*",
    "HUGGING_FACE_TOKEN": rf"(?:hf|api_org)_{_A}{{30,}}",
    "GROQ_API_KEY": rf"gsk_{_A}{{40,}}",
    "XAI_API_KEY": rf"xai-{_A}{{40,}}",
    "PERPLEXITY_API_KEY": rf"pplx-{_A}{{40,}}",
    "REPLICATE_TOKEN": rf"r8_{_A}{{35,}}",
    "NVIDIA_API_KEY": rf"nvapi-{_W}{{40,}}",
    "PINECONE_API_KEY": r"pcsk_\w{40,}",
    "TAVILY_API_KEY": rf"tvly-{_W}{{28,}}",
    "ZHIPU_API_KEY": rf"{_HEX}{{32}}\.{_A}{{16}}{_W}*",  # Ollama's too
    "BAIDU_API_KEY": rf"bce-v3/ALTAK-{_A}{{16,}}/{_A}{{32,}}",
    "VOLCENGINE_KEY": rf"AKLT{_W}{{38,}}|ark-{_UUID}{_W}*",
    "MODELSCOPE_TOKEN": rf"ms-{_UUID}",
    "COZE_TOKEN": rf"[ps]at_{_A}{{60,}}",
    "CEREBRAS_API_KEY": rf"csk-{_A}{{40,}}",
    "FIREWORKS_API_KEY": rf"fw_{_A}{{22,}}",
    "TOGETHER_API_KEY": rf"tgp_v1_{_W}{{40,}}",
    "VOYAGE_API_KEY": rf"pa-{_W}{{43,}}",
    "JINA_API_KEY": rf"jina_{_HEX}{{32}}{_W}{{20,}}",
    "LLAMA_CLOUD_API_KEY": rf"llx-{_A}{{40,}}",
    "FIRECRAWL_API_KEY": rf"fc-{_HEX}{{32}}\b",
    "E2B_API_KEY": rf"e2b_{_HEX}{{40,}}",
    "RUNPOD_API_KEY": rf"rpa_{_A}{{40,}}",
    "WANDB_API_KEY": r"wandb_v1_\w{60,}",
    "APIFY_TOKEN": rf"apify_api_{_A}{{32,}}",
    "AWS_ACCESS_KEY": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "AWS_BEDROCK_KEY": rf"ABSK{_B64}{{100,}}|bedrock-api-key-[\w+/=-]{{28,}}",
    "GOOGLE_API_KEY": rf"AIza{_W}{{35,}}|AQ\.A{_W}{{35,}}",
    "GOOGLE_OAUTH_SECRET": rf"GOCSPX-{_W}{{24,}}|ya29\.[\w.-]{{29,}}{_W}|1//0{_W}{{40,}}",
    "AZURE_CLIENT_SECRET": r"[\w~.]{3}\dQ~[\w~.-]{30,}[\w~-]",
    "AZURE_API_KEY": rf"{_A}{{52}}JQQJ9{_A}{{27,}}",
    "ALIBABA_ACCESS_KEY": rf"LTAI{_A}{{12,20}}\b",
    "TENCENT_SECRET_ID": rf"AKID{_A}{{32}}\b",
    "DIGITALOCEAN_TOKEN": rf"do[opr]_v1_{_HEX}{{64,}}",
    "HEROKU_API_KEY": rf"HRKU-{_W}{{36,}}",
    "NETLIFY_TOKEN": rf"nf[pcoub]_{_A}{{36,}}",
    "VERCEL_TOKEN": rf"vc[kpiar]_{_A}{{40,}}",
    "CLOUDFLARE_TOKEN": rf"cf(?:k|ut|at)_{_A}{{40,}}",
    "NEON_API_KEY": rf"napi_{_A}{{60,}}",
    "FLY_TOKEN": rf"fo1_{_W}{{43,}}|fm[12][ar]?_{_B64}{{100,}}",
    "DATABRICKS_TOKEN": rf"dapi{_HEX}{{32,}}(?:-\d)?",
    "SUPABASE_KEY": rf"sbp_{_A}{{40,}}|sb_secret_{_W}{{22,}}",
    "PLANETSCALE_TOKEN": rf"pscale_(?:tkn|pw|oauth)_{_W}{{32,}}",
    "GITHUB_TOKEN": rf"gh[pousr]_{_A}{{30,}}|github_pat_\w{{36,}}",
    "GITLAB_TOKEN": rf"gl(?:pat|dt|rt|ptt|cbt|oas|soat)-{_W}{{20,}}(?:\.\w\w\.\w{{9}})?",
    "ATLASSIAN_TOKEN": r"AT[AC]TT3[\w=-]{100,}",
    "NPM_TOKEN": rf"npm_{_A}{{36,}}",
    "PYPI_TOKEN": rf"pypi-AgE{_W}{{50,}}",
    "RUBYGEMS_API_KEY": rf"rubygems_{_HEX}{{48,}}",
    "DOCKER_TOKEN": rf"dckr_[po]at_{_W}{{27,}}",
    "VAULT_TOKEN": rf"hv[sbr]\.{_W}{{24,}}",
    "TERRAFORM_TOKEN": rf"{_A}{{14}}\.atlasv1\.[\w=-]{{60,}}",
    "PULUMI_TOKEN": rf"pul-{_HEX}{{40,}}",
    "DOPPLER_TOKEN": rf"dp\.(?:pt|st|sa|ct)\.(?:{_W}{{2,35}}\.)?{_A}{{40,}}",
    "ONEPASSWORD_TOKEN": r"ops_eyJ[\w+/=-]{100,}",
    "TAILSCALE_KEY": rf"tskey-[a-z]+-{_W}{{24,}}",
    "AGE_SECRET_KEY": r"AGE-SECRET-KEY-1[A-Z0-9]{58,}",
    "GRAFANA_TOKEN": rf"glsa_\w{{41,}}|glc_{_B64}{{32,}}",
    "SENTRY_TOKEN": r"sntry[su]_[\w+/=]{60,}",
    "NEW_RELIC_KEY": r"NRAK-[A-Z0-9]{27,}",
    "POSTMAN_API_KEY": rf"PMAK-{_HEX}{{24}}-{_HEX}{{34,}}",
    "SLACK_TOKEN": rf"(?:xoxe\.)?(?:xox[abeoprs]|xapp)-\d{_W}{{15,}}",
    "SLACK_WEBHOOK": r"hooks\.slack\.com/(?:services|workflows|triggers)/[A-Za-z0-9/]{40,}",
    "DISCORD_TOKEN": rf"[MNO]{_A}{{23,27}}\.{_W}{{6}}\.{_W}{{27,}}",
    "DISCORD_WEBHOOK": rf"discord(?:app)?\.com/api/webhooks/\d{{17,20}}/{_W}{{60,}}",
    "FEISHU_WEBHOOK": rf"open\.(?:feishu\.cn|larksuite\.com)/open-apis/bot/v2/hook/{_UUID}",
    "TELEGRAM_BOT_TOKEN": rf"(?:bot)?\d{{8,10}}:(?:AA{_W}{{32,}}|{_W}{{35}}\b)",
    "FACEBOOK_TOKEN": rf"EAA[A-Z]{_A}{{90,}}",
    "STRIPE_KEY": rf"[sr]k_(?:live|test|prod)_{_A}{{16,}}|whsec_{_B64}{{32,}}",
    "SQUARE_TOKEN": rf"sq0(?:atp|csp)-{_W}{{22,}}",
    "SHOPIFY_TOKEN": r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32,}",
    "TWILIO_API_KEY": r"SK[0-9a-fA-F]{32}\b",
    "SENDGRID_API_KEY": rf"SG\.{_W}{{20,}}\.{_W}{{39,}}",
    "MAILGUN_API_KEY": r"key-[0-9a-z]{32}\b",
    "MAILCHIMP_API_KEY": rf"{_HEX}{{32}}-us\d{{1,2}}\b",
    "BREVO_API_KEY": rf"xkeysib-{_HEX}{{64}}-{_A}{{16,}}",
    "NOTION_TOKEN": rf"(?:ntn|secret)_{_A}{{43,}}",
    "LINEAR_API_KEY": rf"lin_(?:api|oauth)_{_A}{{40,}}",
    "AIRTABLE_TOKEN": rf"pat{_A}{{14}}\.{_HEX}{{64,}}",
    "FIGMA_TOKEN": rf"figd_{_W}{{40,}}",
    "JWT": rf"eyJ{_W}{{8,}}\.(?:{_W}{{2,}})?(?:\.{_W}+){{1,3}}",
    # Services keep adding kinds of `sk-` key, such as `sk-kimi-` and `sk-api-`.
    "API_KEY": rf"sk[-_](?:[\w.-]*[._-])?{_A}{{24}}(?:[\w.-]*{_W})?",
}

UNMARKED = {"ZHIPU_API_KEY", "FIREWORKS_API_KEY", "VOYAGE_API_KEY", "API_KEY"}
"""Formats that a long name can also have, so that a match must look generated."""
